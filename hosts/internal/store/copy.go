package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Copied is what a copy moved.
type Copied struct {
	From        string `json:"from"`
	To          string `json:"to"`
	LedgerBytes int64  `json:"ledger_bytes"`
	Snapshots   int    `json:"snapshots"`
}

// An Image is a store at one moment, without the queue's leases.
type Image struct {
	Documents   placement.Documents   `json:"documents"`
	Use         map[string]blob.Bytes `json:"use,omitempty"`
	LedgerBytes int64                 `json:"ledger_bytes"`
	Ledger      io.Reader             `json:"-"`
}

// Export has one consistent view of a store used. Its ledger can be read until the function returns.
func Export(ctx context.Context, from Store, use func(Image) error) error {
	source, err := from.Begin(ctx, false)
	if err != nil {
		return err
	}
	defer source.Close()

	var image Image
	if image.Documents, err = source.Documents(core.NeedsSnapshots); err != nil {
		return err
	}
	if image.Use, _, err = source.Use(placement.Days{First: "0000-01-01", Last: "9999-12-31"},
		math.MaxInt); err != nil {
		return err
	}
	if image.Ledger, image.LedgerBytes, err = source.Ledger(0); err != nil {
		return err
	}
	for _, d := range Documents {
		if d.Leases {
			*d.Of(&image.Documents) = nil
		}
	}
	return use(image)
}

// Write lays an image out as a line of JSON, and then the ledger's own bytes.
func (image Image) Write(w io.Writer) error {
	if err := json.NewEncoder(w).Encode(image); err != nil {
		return err
	}
	_, err := io.CopyN(w, image.Ledger, image.LedgerBytes)
	return err
}

// maxImageHead bounds the documents and the history of use of an image.
const maxImageHead = 2 << 30

// ReadImage reads what Write has written. The ledger goes to a scratch file, so that an image that is cut short is
// refused before anything is stored.
func ReadImage(r io.Reader, scratch *os.File) (image Image, err error) {
	head := json.NewDecoder(io.LimitReader(r, maxImageHead))
	if err := head.Decode(&image); err != nil {
		return image, fmt.Errorf("the copy cannot be read: %w", err)
	}
	for name := range image.Use {
		if !filepath.IsLocal(name) {
			return image, errors.New("the copy names a file outside the store")
		}
	}
	for server := range image.Documents.Snapshots {
		if filepath.Base(server) != server {
			return image, errors.New("the copy names a file outside the store")
		}
	}
	const lineEnd = 1
	if _, err := io.CopyN(scratch, io.MultiReader(head.Buffered(), r), lineEnd+image.LedgerBytes); err != nil {
		return image, fmt.Errorf("the copy was cut short: %w", err)
	}
	image.Ledger = io.NewSectionReader(scratch, lineEnd, image.LedgerBytes)
	return image, nil
}

// Import writes an image of some place, byte for byte, into an empty store.
func Import(ctx context.Context, from string, image Image, to Store) (c Copied, err error) {
	c = Copied{From: from, To: to.Place(), LedgerBytes: image.LedgerBytes, Snapshots: len(image.Documents.Snapshots)}
	isEmpty := c.LedgerBytes == 0 && image.Documents.Servers == nil
	if isEmpty || c.From == c.To {
		return c, reason.Refuse(reason.InvalidField,
			"%s holds no store, or is the target itself; name the source with --store or --outputs-root", c.From)
	}
	for err = ErrAgain; errors.Is(err, ErrAgain); {
		err = fill(ctx, to, Changes{Documents: image.Documents, Use: image.Use, Append: image.Ledger})
	}
	return c, err
}

// Copy is Export into Import.
func Copy(ctx context.Context, from, to Store) (c Copied, err error) {
	err = Export(ctx, from, func(image Image) error {
		c, err = Import(ctx, from.Place(), image, to)
		return err
	})
	return c, err
}

func fill(ctx context.Context, to Store, changes Changes) error {
	target, err := to.Begin(ctx, true)
	if err != nil {
		return err
	}
	defer target.Close()
	docs, err := target.Documents(core.NeedsNoQueue)
	if err != nil {
		return err
	}
	_, size, err := target.Ledger(0)
	if err != nil {
		return err
	}
	if size > 0 || docs.Servers != nil {
		return reason.Refuse(reason.InvalidField,
			"%s holds a store already; copy to an empty folder or database", to.Place())
	}
	_, err = target.Commit(changes)
	if IsUnsure(err) {
		return fmt.Errorf("%w; the copy may be incomplete, so remove it before trying again", err)
	}
	return err
}
