package snapshot

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/placement"
)

// desktopPrograms are display servers, compositors and remote-desktop servers, in lower case. Many open a GPU
// for compute, to encode the screen, and the tools' lists of processes do not always give a type.
var desktopPrograms = []string{
	"x", "xorg", "xwayland", "xvnc", "xtigervnc", "x11vnc", "xrdp", "xpra",
	"gnome-shell", "kwin_x11", "kwin_wayland", "plasmashell", "cinnamon", "sway", "hyprland", "weston",
	"gnome-remote-desktop-daemon", "krdpserver", "nxnode.bin", "nxcodec.bin", "dcvagent", "pcoip-server",
	"sunshine", "rustdesk", "anydesk", "teamviewer_desktop", "chrome-remote-desktop-host",
	"dwm.exe", "explorer.exe",
}

func isDesktop(p placement.GPUProcess) bool {
	// The kernel cuts a name to 15 bytes, and AMD's tools give it so.
	const cutLength = 15
	name := strings.ToLower(p.Name)
	return slices.ContainsFunc(desktopPrograms, func(program string) bool {
		isCut := len(name) == cutLength && strings.HasPrefix(program, name)
		return name == program || isCut
	})
}

// IsWork reports whether a process computes for someone. The desktop does not, and nor do NVIDIA's daemons:
// the clients of an MPS server are listed beside it.
func IsWork(p placement.GPUProcess) bool {
	return !p.Graphics && !isDesktop(p) && !strings.HasPrefix(p.Name, "nvidia-")
}

// WorkOn is the processes of a reading that are work, largest first.
func WorkOn(r *placement.Reading) (work []placement.GPUProcess) {
	for _, p := range ProcessesOf(r) {
		if IsWork(p) {
			work = append(work, p)
		}
	}
	return work
}

// desktopMiB is the memory that a reading shows to be the desktop's.
func desktopMiB(r *placement.Reading) (mib float64) {
	for _, p := range ProcessesOf(r) {
		if isDesktop(p) && p.MemGB != nil {
			mib += *p.MemGB * 1024
		}
	}
	return mib
}
