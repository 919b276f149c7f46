package reason

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReasonCarriesItsArguments(t *testing.T) {
	why := New(InvalidField, "{gpu_ids} of %s is held until %s", "{pkg}", Time(0.5)).Continued("; give {} or {for}")
	assert.Equal(t, "gpu_ids of {pkg} is held until 1970-01-01T00:00:01Z; give {} or for", why.Message)
	assert.Equal(t, []Arg{Term("gpu_ids"), {"time", "1970-01-01T00:00:01Z", 1}, Term("for")}, why.Args)
}
