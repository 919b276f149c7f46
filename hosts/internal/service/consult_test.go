package service

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/internal/testkit"
)

// A countingStore adds up the bytes of ledger that are asked for.
type countingStore struct {
	store.Store
	read *int64
}

type countingTx struct {
	store.Tx
	read *int64
}

type countingReader struct {
	io.Reader
	read *int64
}

func (s countingStore) Begin(ctx context.Context, write bool) (store.Tx, error) {
	tx, err := s.Store.Begin(ctx, write)
	return countingTx{tx, s.read}, err
}

func (t countingTx) Ledger(from int64) (io.Reader, int64, error) {
	r, size, err := t.Tx.Ledger(from)
	return countingReader{r, t.read}, size, err
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	*r.read += int64(n)
	return n, err
}

func TestABudgetIsWeighedWithoutReadingTheLedgerAgain(t *testing.T) {
	outputs, data := t.TempDir(), t.TempDir()
	now := time.Now().Unix()
	// Each run is 0.1 GPU-hours, in the second before the test.
	run := fmt.Sprintf(`{"op": "allocate", "alloc_id": "a-1", "t": %d, "server": "s", "pkg": "p", "gpu_count": 360}
{"op": "release", "alloc_id": "a-1", "t": %d, "outcome": "COMPLETED"}
`, now-1, now)
	testkit.Write(t, filepath.Join(outputs, "_resources", "allocations.jsonl"), strings.Repeat(run, 2000))
	testkit.Write(t, filepath.Join(outputs, "_resources", "servers.json"),
		`[{"name": "s", "kind": "ssh", "gpus": [{"type": "t", "count": 9}]}]`)

	// book is a command of its own.
	book := func(pkg string, budgetHours int) (warnings []reason.Code, read int64) {
		testkit.Write(t, filepath.Join(data, "budgets.json"),
			fmt.Sprintf(`[{"consumer": "P", "per": "year", "gpu_hours": %d}]`, budgetHours))
		s := &Service{
			Engine: core.Native{}, Store: countingStore{files.Open(outputs), &read}, Inventory: datadir.Folder(data),
		}
		req := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: pkg, Exp: "e"}}
		a, err := Do(context.Background(), s, Caller{}, core.Allocate, req)
		require.NoError(t, err)
		return reason.Codes(a.Warnings), read
	}
	warnings, _ := book("p", 1000)
	assert.Empty(t, warnings)
	for _, c := range []struct {
		pkg   string
		hours int
		want  []reason.Code
	}{
		{"p", 240, []reason.Code{cost.CodeBudgetLow}},
		{"p", 199, []reason.Code{cost.CodeBudgetSpent}},
		{"p", 199, []reason.Code{cost.CodeBudgetSpent}},
		{"other", 199, []reason.Code{}},
	} {
		warnings, read := book(c.pkg, c.hours)
		assert.Equal(t, c.want, warnings, c)
		assert.Less(t, read, int64(10_000), c)
	}
}
