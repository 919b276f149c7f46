package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/berth/berth/core"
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

// Copy writes one consistent view of a store, byte for byte, into an empty one. The queue's leases stay behind.
func Copy(ctx context.Context, from, to Store) (c Copied, err error) {
	source, err := from.Begin(ctx, false)
	if err != nil {
		return c, err
	}
	defer source.Close()
	var changes Changes
	changes.Documents, err = source.Documents(core.NeedsSnapshots)
	if err != nil {
		return c, err
	}
	changes.Use, _, err = source.Use(placement.Days{First: "0000-01-01", Last: "9999-12-31"}, math.MaxInt)
	if err != nil {
		return c, err
	}
	c = Copied{From: from.Place(), To: to.Place(), Snapshots: len(changes.Snapshots)}
	changes.Append, c.LedgerBytes, err = source.Ledger(0)
	if err != nil {
		return c, err
	}
	isEmpty := c.LedgerBytes == 0 && changes.Servers == nil
	if isEmpty || c.From == c.To {
		return c, reason.Refuse(reason.InvalidField,
			"%s holds no store, or is the target itself; name the source with --store or --outputs-root", c.From)
	}
	for _, d := range Documents {
		if d.Leases {
			*d.Of(&changes.Documents) = nil
		}
	}
	for err = ErrAgain; errors.Is(err, ErrAgain); {
		err = fill(ctx, to, changes)
	}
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
