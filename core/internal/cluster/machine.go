package cluster

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/reason"
)

// Machine is the caller's machine.
type Machine struct {
	// Here is the value of BERTH_HERE.
	Here      string   `json:"here,omitempty"`
	Hostname  string   `json:"hostname,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
}

// isCalled lets a short name match a full one, on either side.
func (m Machine) isCalled(name string) bool {
	if name == "" {
		return false
	}
	shortHostname, _, hasDomain := strings.Cut(m.Hostname, ".")
	shortName, _, _ := strings.Cut(name, ".")
	return strings.EqualFold(name, m.Hostname) ||
		strings.EqualFold(name, shortHostname) ||
		!hasDomain && strings.EqualFold(shortName, m.Hostname) ||
		slices.Contains(m.Addresses, name)
}

// Bears reports whether an entry has a machine's name or address.
func Bears(e *registry.Entry, m Machine) bool { return m.isCalled(e.Name) || m.isCalled(e.Host) }

// Here returns the servers that are the machine. If the store is a folder of that machine, and no server
// bears its name, those of the kind local are.
func (l *Lab) Here(m Machine, storeIsHere bool) (registry.Registry, error) {
	if m.Here != "" {
		e, err := l.Find(m.Here)
		if err != nil {
			why := reason.Of(err)[0]
			return nil, reason.New(codes.UnknownServer, "BERTH_HERE: %s", why.Message).WithHint(why.Hint).Refusal()
		}
		return registry.Registry{e}, nil
	}
	var named, local registry.Registry
	for _, e := range l.Registry {
		if Bears(e, m) {
			named = append(named, e)
		} else if e.Kind == registry.Local && storeIsHere {
			local = append(local, e)
		}
	}
	switch {
	case named != nil:
		return named, nil
	case local != nil:
		return local, nil
	}
	return nil, reason.New(codes.NotHere, "no registered server is this machine (%s)", m.Hostname).
		WithHint("set BERTH_HERE to its server's name, or register it with `berth register --probe`").Refusal()
}
