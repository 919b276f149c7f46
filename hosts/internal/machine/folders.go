package machine

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
)

// ConfigFolder is the user's own for berth. It is under ~/.config on macOS too, as for other command-line tools.
func ConfigFolder() (string, error) {
	if runtime.GOOS == "windows" {
		folder, err := os.UserConfigDir()
		return filepath.Join(folder, "berth"), err
	}
	return userFolder("XDG_CONFIG_HOME", ".config")
}

// statePath is that of a file which berth keeps for this user. Its name may be any text.
func statePath(kind, name string) (string, error) {
	folder, err := userFolder("XDG_STATE_HOME", ".local/state")
	return filepath.Join(folder, kind, url.QueryEscape(name)), err
}

// LogPath is where a detached wrapper of this user has its log.
func LogPath(wrapperID string) (string, error) { return statePath("logs", wrapperID+".log") }

func userFolder(variable, inHome string) (string, error) {
	if folder := os.Getenv(variable); folder != "" {
		return filepath.Abs(filepath.Join(folder, "berth"))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, inHome, "berth"), err
}
