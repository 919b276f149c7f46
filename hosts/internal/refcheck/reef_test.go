package refcheck

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestAttributes(t *testing.T) {
	const documents = "base: &b {port: 1}\n---\nbase: &b {port: 1}\nhosts:\n  - <<: *b\n    a.b: 2\n"
	for attribute, want := range map[string]bool{
		"hosts.0.port": true, "hosts.0.a.b": true, "base": true, "port": false, "hosts.1": false,
	} {
		got, err := inYAML([]byte(documents), attribute)
		require.NoError(t, err)
		assert.Equal(t, want, got, attribute)
	}
	for attribute, want := range map[string]bool{"URL": true, "bucket": true, "old": false, "value": false} {
		assert.Equal(t, want, assigns("export URL=value\n# old = 1\n[bucket]\n", attribute), attribute)
	}
}

// FuzzAttribute finds an attribute that is there, whatever follows it, and none that is not.
func FuzzAttribute(f *testing.F) {
	f.Add("a: &a\n  <<: *a\n", "a.b")
	f.Add("output \"x\" {\n", "x")
	f.Fuzz(func(t *testing.T, content, attribute string) {
		if assigns(content, attribute) {
			require.Contains(t, content, attribute)
		}
		key := "k" + hex.EncodeToString([]byte(attribute[:min(len(attribute), 100)]))
		require.True(t, assigns(key+" = 1\n"+content, key))

		_, _ = inYAML([]byte(content), attribute) // it must end, whatever the aliases do
		document, err := yaml.Marshal(map[string]map[string]string{"outer": {key: content}})
		require.NoError(t, err)
		for path, want := range map[string]bool{"outer." + key: true, key: false, "outer." + key + "0": false} {
			if found, err := inYAML(document, path); err == nil {
				require.Equal(t, want, found, path)
			}
		}
	})
}
