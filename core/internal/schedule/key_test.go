package schedule

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheDigestOfAKeyIsWhatTheLastReleaseStored(t *testing.T) {
	d := wants(1, 2)
	d.Pkg, d.Exp, d.Servers = "retrieval", "E7", []string{"atlas"}
	assert.Equal(t, "220490fcea1bb5b9", d.Key().Digest())
}
