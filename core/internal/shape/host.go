package shape

import (
	"net/netip"
	"strconv"
	"strings"
)

// SSHDestination is a host, with any user and port, as ssh takes it. It is valid only if it is one word to a shell,
// with nothing to expand, and no part of it could be read as an option.
func SSHDestination(host string) (destination string, isValid bool) {
	user, address, hasUser := strings.Cut(host, "@")
	if !hasUser {
		address = host
	}
	if hasUser && !IsName(user) {
		return "", false
	}
	if ip, err := netip.ParseAddr(address); err == nil {
		return host, ip.Zone() == ""
	}

	name, port, hasPort := strings.Cut(address, ":")
	if !hasPort {
		return host, IsName(name)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return "ssh://" + host, IsName(name) && err == nil && number > 0
}
