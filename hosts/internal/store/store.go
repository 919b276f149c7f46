// Package store is what the service asks of files and of PostgreSQL alike: bytes, a lock and durability.
package store

import (
	"context"
	"io"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Store holds a registry, snapshots, a queue and a ledger. It is safe for concurrent use.
type Store interface {
	// Begin opens a consistent view. One for reading holds no writer up.
	// One for writing excludes every other writer, on any machine, until it is closed.
	Begin(ctx context.Context, write bool) (Tx, error)
	// Holder describes whoever holds the writers' lock, or is "" if it cannot tell.
	Holder(ctx context.Context) string
	// Place names the store for people. It holds no password.
	Place() string
	Close()
}

// Tx is one view of a store.
type Tx interface {
	// Documents reads those that an operation with these needs reads.
	Documents(needs core.Needs) (placement.Documents, error)
	// Use reads the history of use, newest day first, until it has more than some bytes. It tells if it stopped there.
	Use(days placement.Days, limit int) (files map[string]blob.Bytes, stopped bool, err error)
	// Ledger returns the bytes from an offset on, and the size of the whole.
	Ledger(from int64) (r io.Reader, size int64, err error)
	// Mark is the same in two views only if their ledgers agree up to the offset.
	Mark(offset int64) (string, error)
	// Checkpoint and SaveCheckpoint keep caches, by name. Neither can fail, since nothing depends on it.
	Checkpoint(name string) []byte
	// SaveCheckpoint calls encode before it returns, or not at all if the store keeps none.
	SaveCheckpoint(name string, encode func() []byte)
	Facts() Facts
	// Confirm makes the ledger durable as the view shows it, for an answer that rests on it and writes nothing.
	Confirm() error
	// Commit makes the changes durable. Its notes tell people what else it did.
	Commit(c Changes) (notes []string, err error)
	Close()
}

// The names of the checkpoints: that of the open allocations, and that of the GPU time which budgets count.
const (
	OpenCheckpoint     = "checkpoint"
	ReadingsCheckpoint = "readings"
)

// Facts are what a store knows besides its bytes.
type Facts struct {
	// Now is the time by the store's own clock.
	Now time.Time
	// Lost is about how many bytes of entries the ledger has lost. Writing a manifest resets it.
	Lost int64
	// Absent is set when there is no ledger, not even an empty one.
	Absent bool
	// Notes tell people what is odd about the place that was read.
	Notes []string
}

// Changes is what one commit writes.
type Changes struct {
	placement.Documents
	// SyncQueue asks that the queue be as durable as the rest.
	SyncQueue bool
	// Cut is how many bytes at the ledger's end to save aside and cut off, before Append.
	Cut    int64
	Append io.Reader
	// Drop is bytes to move out of the ledger, of which the original is kept. It comes alone.
	Drop []ledger.Damage
	// Use is lines to append to the history of use, whose days before KeepUseFrom are to go.
	Use         map[string]blob.Bytes
	KeepUseFrom string
}

// MaxUseFile is the size past which nothing more is added to a server's day. A day of 8 GPUs takes about 12 KiB.
const MaxUseFile = 1 << 20

// Without returns the ledger less the ranges, which are in order.
func Without(original io.Reader, drop []ledger.Damage) io.Reader {
	var parts []io.Reader
	var at int64
	for _, d := range drop {
		parts = append(parts, io.LimitReader(original, d.Offset-at), skipper{original, d.Length})
		at = d.Offset + d.Length
	}
	return io.MultiReader(append(parts, original)...)
}

type skipper struct {
	r io.Reader
	n int64
}

func (s skipper) Read([]byte) (int, error) {
	if _, err := io.CopyN(io.Discard, s.r, s.n); err != nil {
		return 0, err
	}
	return 0, io.EOF
}
