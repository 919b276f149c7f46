package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSSHDestination(t *testing.T) {
	for host, want := range map[string]string{
		"atlas": "atlas", "other@atlas.lab.example": "other@atlas.lab.example", "192.0.2.7": "192.0.2.7",
		"other@2001:db8::7": "other@2001:db8::7", "atlas:2222": "ssh://atlas:2222",
	} {
		got, isValid := SSHDestination(host)
		assert.True(t, isValid, host)
		assert.Equal(t, want, got)
	}
	for _, host := range []string{
		"", "-oFoo=bar", "-x@atlas", "other@-x", "a b", "a*", "a;b", "$(a)", "a\nb", "a@b@c", "@a", "a:", "a:0",
		"a:70000",
		"[2001:db8::7]:22", "fe80::1%a b",
	} {
		_, isValid := SSHDestination(host)
		assert.False(t, isValid, host)
	}
}
