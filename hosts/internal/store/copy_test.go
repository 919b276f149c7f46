package store

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
)

func TestAnImageThatIsCutShortOrLeadsOutIsRefused(t *testing.T) {
	read := func(image Image, cut int) (Image, error) {
		var data bytes.Buffer
		image.Ledger, image.LedgerBytes = strings.NewReader("{}\n"), 3
		require.NoError(t, image.Write(&data))
		scratch, err := os.Create(filepath.Join(t.TempDir(), "scratch"))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, scratch.Close()) })
		return ReadImage(io.LimitReader(&data, int64(data.Len()-cut)), scratch)
	}
	whole, err := read(Image{}, 0)
	require.NoError(t, err)
	entries, _ := io.ReadAll(whole.Ledger)
	assert.Equal(t, "{}\n", string(entries))

	_, err = read(Image{}, 1)
	require.ErrorContains(t, err, "cut short")
	_, err = read(Image{Use: map[string]blob.Bytes{"../x": nil}}, 0)
	require.ErrorContains(t, err, "outside")
	_, err = read(Image{Documents: placement.Documents{Snapshots: map[string]blob.Bytes{"../x": nil}}}, 0)
	require.ErrorContains(t, err, "outside")
}
