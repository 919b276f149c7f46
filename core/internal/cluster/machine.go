package cluster

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// isCalled lets a short name match a full one, on either side.
func isCalled(m placement.Machine, name string) bool {
	if name == "" {
		return false
	}
	shortHostname, _, hasDomain := strings.Cut(m.Hostname, ".")
	shortName, _, _ := strings.Cut(name, ".")
	isItsFullName := !hasDomain && strings.EqualFold(shortName, m.Hostname)
	return strings.EqualFold(name, m.Hostname) || strings.EqualFold(name, shortHostname) || isItsFullName ||
		slices.Contains(m.Addresses, name)
}

// Bears reports whether an entry has a machine's name or address.
func Bears(e *registry.Entry, m placement.Machine) bool {
	return isCalled(m, e.Name) || isCalled(m, e.Host)
}

// Here returns the servers that are the machine. If the store is a folder of that machine, and no server
// bears its name, those of the kind local are.
func (l *Lab) Here(m placement.Machine, storeIsHere bool) (registry.Registry, error) {
	if m.Here != "" {
		if heir := l.Heir(m.Here); heir != nil {
			return registry.Registry{heir}, nil
		}
		e, err := l.Find(m.Here)
		if err != nil {
			why := reason.Of(err)[0]
			return nil, reason.New(placement.CodeUnknownServer, "BERTH_HERE: %s", why.Message).
				WithHint(why.Hint).Refusal()
		}
		return registry.Registry{e}, nil
	}
	var named, local registry.Registry
	for _, e := range l.Registry {
		if Bears(e, m) {
			named = append(named, e)
		} else if e.Kind == placement.Local && storeIsHere {
			local = append(local, e)
		}
	}
	switch {
	case named != nil:
		return named, nil
	case local != nil:
		return local, nil
	}
	return nil, reason.New(placement.CodeNotHere, "no registered server is this machine (%s)", m.Hostname).
		WithHint("set BERTH_HERE to its server's name, or register it with `berth register --probe`").Refusal()
}
