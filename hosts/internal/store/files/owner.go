package files

import (
	"crypto/rand"
	"fmt"
	"hash/fnv"
	"net/url"
	"os"
	"strconv"
	"sync"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/machine"
)

// An owner is the process behind a claim. All of it is in the claim's name, so that one rename changes it.
type owner struct {
	user, host string
	pid        int
	// space stands for the machine and the pid namespace, and life for the boot and the process's start.
	space, life string
	// evicting is set when it has taken the claim from a process that may still be alive.
	evicting bool
}

var thisProcess = sync.OnceValue(func() owner {
	o := owner{user: machine.User(), host: machine.Named().Hostname, pid: os.Getpid()}
	o.space, o.life = identify(machine.Sight(o.pid).Seen)
	return o
})

func identify(p *ledger.Process) (space, life string) {
	if p == nil {
		return "", ""
	}
	return digest(p.Host, p.MachineID, p.Namespace), digest(p.BootID, p.Start)
}

func digest(parts ...string) string {
	h := fnv.New64a()
	fmt.Fprintf(h, "%q", parts)
	return strconv.FormatUint(h.Sum64(), 36)
}

// newName is used for one claim only, and fits the 255 bytes of a file's name.
func (o owner) newName() string {
	values := url.Values{
		"user":  {o.user[:min(len(o.user), 20)]},
		"host":  {o.host[:min(len(o.host), 24)]},
		"pid":   {strconv.Itoa(o.pid)},
		"space": {o.space},
		"life":  {o.life},
		"id":    {rand.Text()[:12]},
	}
	if o.evicting {
		values.Set("evicting", "1")
	}
	return values.Encode()
}

func parseOwner(name string) owner {
	values, _ := url.ParseQuery(name)
	pid, _ := strconv.Atoi(values.Get("pid"))
	return owner{
		user: values.Get("user"), host: values.Get("host"), pid: pid,
		space: values.Get("space"), life: values.Get("life"), evicting: values.Has("evicting"),
	}
}

// isDead reports whether the owner's process has ended. Only the word of this machine's kernel counts.
func (o owner) isDead() bool {
	if o.space == "" || o.space != thisProcess().space {
		return false
	}
	now := machine.Sight(o.pid)
	_, life := identify(now.Seen)
	isAnother := now.Seen != nil && life != o.life
	return now.Gone || isAnother
}

func (o owner) String() string { return fmt.Sprintf("pid %d of %s on %s", o.pid, o.user, o.host) }

// Prepare finds out what a claim must say of this process, so that a write need not wait for that.
func Prepare() { thisProcess() }
