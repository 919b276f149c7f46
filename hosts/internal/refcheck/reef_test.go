package refcheck

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAttributes(t *testing.T) {
	const documents = "base: &b {port: 1}\n---\nbase: &b {port: 1}\nhosts:\n  - <<: *b\n    a.b: 2\n"
	for attribute, want := range map[string]bool{"hosts.0.port": true, "hosts.0.a.b": true, "base": true, "port": false, "hosts.1": false} {
		got, err := inYAML([]byte(documents), attribute)
		require.NoError(t, err)
		assert.Equal(t, want, got, attribute)
	}
	for attribute, want := range map[string]bool{"URL": true, "bucket": true, "old": false, "value": false} {
		assert.Equal(t, want, assigns("export URL=value\n# old = 1\n[bucket]\n", attribute), attribute)
	}
}

func FuzzAttribute(f *testing.F) {
	f.Add("a: &a\n  <<: *a\n", "a.b")
	f.Add("output \"x\" {\n", "x")
	f.Fuzz(func(t *testing.T, content, attribute string) {
		found, err := inYAML([]byte(content), attribute)
		require.False(t, found && err != nil)
		require.True(t, !assigns(content, attribute) || strings.Contains(content, attribute))
	})
}
