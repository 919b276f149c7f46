package store_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/hosts/internal/store/postgres"
	"github.com/berth/berth/internal/testkit"
)

type contents struct {
	placement.Documents
	ledger string
}

func look(t *testing.T, tx store.Tx, from int64) (c contents) {
	var err error
	c.Documents, err = tx.Documents(core.NeedsSnapshots)
	require.NoError(t, err)
	r, _, err := tx.Ledger(from)
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	c.ledger = string(data)
	return c
}

func read(t *testing.T, s store.Store, from int64) (contents, string) {
	tx, err := s.Begin(t.Context(), false)
	require.NoError(t, err)
	defer tx.Close()
	mark, err := tx.Mark(3)
	require.NoError(t, err)
	return look(t, tx, from), mark
}

func write(t *testing.T, s store.Store, decide func(contents) store.Changes) {
	for err := store.ErrAgain; err != nil; {
		require.ErrorIs(t, err, store.ErrAgain)
		var tx store.Tx
		tx, err = s.Begin(t.Context(), true)
		if err == nil {
			_, err = tx.Commit(decide(look(t, tx, 0)))
			tx.Close()
		}
	}
}

func commit(t *testing.T, s store.Store, c store.Changes) {
	write(t, s, func(contents) store.Changes { return c })
}

func contract(t *testing.T, s store.Store) {
	got, _ := read(t, s, 0)
	require.Zero(t, got, "a store that does not exist is empty")

	docs := placement.Documents{
		Servers: []byte("[]"), Snapshots: map[string]blob.Bytes{"a": []byte("\xff\x00")}, Queue: []byte("[1]"),
	}
	commit(t, s, store.Changes{Documents: docs, Append: strings.NewReader("one\n\xff\x00\nto")})
	got, mark := read(t, s, 2)
	require.Equal(t, contents{docs, "e\n\xff\x00\nto"}, got)

	commit(t, s, store.Changes{Cut: 2, Append: strings.NewReader("two\n")})
	got, after := read(t, s, 0)
	require.Equal(t, contents{docs, "one\n\xff\x00\ntwo\n"}, got)
	require.Equal(t, mark, after, "appending and cutting a tail keep the mark of what went before")

	commit(t, s, store.Changes{Drop: []ledger.Damage{{Offset: 0, Length: 1}, {Offset: 4, Length: 3}}})
	got, after = read(t, s, 0)
	require.Equal(t, "ne\ntwo\n", got.ledger)
	require.NotEqual(t, mark, after, "a repair does not")

	commit(t, s, store.Changes{Documents: placement.Documents{Snapshots: map[string]blob.Bytes{"a": {}, "b": {}}}})
	got, _ = read(t, s, 0)
	require.Empty(t, got.Snapshots, "an empty snapshot deletes the one that was there")

	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			write(t, s, func(c contents) store.Changes {
				return store.Changes{Append: bytes.NewReader([]byte{byte(len(c.ledger))})}
			})
		})
	}
	writers.Wait()
	got, _ = read(t, s, 7)
	require.Len(t, got.ledger, 20)
	for i := range 20 {
		require.EqualValues(t, 7+i, got.ledger[i], "each writer sees all that went before")
	}

	broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("broken")))
	tx, err := s.Begin(t.Context(), true)
	require.NoError(t, err)
	_, err = tx.Commit(store.Changes{Append: broken})
	tx.Close()
	require.True(t, err != nil && !store.IsUnsure(err), err)
	same, _ := read(t, s, 7)
	require.Equal(t, got, same, "a commit that fails leaves nothing")
}

func historyOfUse(t *testing.T, s store.Store) {
	add := func(name, line, keepFrom string) {
		commit(t, s, store.Changes{Use: map[string]blob.Bytes{name: []byte(line)}, KeepUseFrom: keepFrom})
	}
	recall := func(first, last string, limit int) (map[string]blob.Bytes, bool) {
		tx, err := s.Begin(t.Context(), false)
		require.NoError(t, err)
		defer tx.Close()
		found, stopped, err := tx.Use(placement.Days{First: first, Last: last}, limit)
		require.NoError(t, err)
		return found, stopped
	}
	add("2026-08-31/a", "0\n", "2026-01-01")
	add("2026-09-01/a", "1\n", "2026-01-01")
	add("2026-09-01/a", "2\n", "2026-01-01")
	add("2026-09-02/Z-9", "3\n", "2026-01-01")
	add("2026-09-03/a", strings.Repeat("4", store.MaxUseFile+1), "2026-09-01")
	add("2026-09-03/a", "5\n", "2026-09-01")

	found, stopped := recall("2026-08-01", "2026-09-02", 100)
	assert.Equal(t, map[string]blob.Bytes{"2026-09-01/a": []byte("1\n2\n"), "2026-09-02/Z-9": []byte("3\n")}, found)
	assert.False(t, stopped)
	found, stopped = recall("2026-09-02", "2026-09-03", 100)
	assert.Len(t, found, 1)
	assert.Len(t, found["2026-09-03/a"], store.MaxUseFile+1, "a full day takes no more")
	assert.True(t, stopped)
}

func TestContractAndCopy(t *testing.T) {
	t.Run("files", func(t *testing.T) {
		contract(t, files.Open(t.TempDir()))
		historyOfUse(t, files.Open(t.TempDir()))
	})
	t.Run("postgres", func(t *testing.T) {
		server := testkit.StartPostgres(t)
		open := func() store.Store {
			s, err := postgres.Open(server.Database(), time.Minute)
			require.NoError(t, err)
			t.Cleanup(s.Close)
			return s
		}
		contract(t, open())
		historyOfUse(t, open())

		original, database, back := files.Open(t.TempDir()), open(), files.Open(t.TempDir())
		commit(t, original, store.Changes{
			Documents: placement.Documents{
				Servers: []byte("[ ]\r\n"), Snapshots: map[string]blob.Bytes{"a": []byte("{}")},
				Past: []byte("[]"),
			},
			Use:    map[string]blob.Bytes{"2026-09-01/a": []byte("1\n")},
			Append: strings.NewReader(strings.Repeat("{\"a\":  \"\x00\xff\"}\r\n", 400_000) + `{"torn`),
		})
		for _, hop := range [][2]store.Store{{original, database}, {database, back}} {
			_, err := store.Copy(t.Context(), hop[0], hop[1])
			require.NoError(t, err)
		}
		assert.True(t, maps.Equal(withoutCache(testkit.Tree(t, original.Place())),
			withoutCache(testkit.Tree(t, back.Place()))), "every byte comes back")
		_, err := store.Copy(t.Context(), original, database)
		assert.ErrorContains(t, err, "holds a store already")
	})
}

func withoutCache(tree map[string]string) map[string]string {
	delete(tree, "/_resources/.lineage")
	return tree
}
