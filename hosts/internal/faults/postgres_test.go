package faults

import (
	"context"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

const oneServer = `{"name": "box", "kind": "local", "gpus": [{"type": "t", "count": 2}]}`

// sql keeps its connection, and any lock that it takes, until the test ends.
func sql(t *testing.T, url, statements string) {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	_, err = conn.Exec(t.Context(), statements)
	require.NoError(t, err)
}

func TestRolesWithSchemasOfTheirOwnNeverGetTwoStoresInSilence(t *testing.T) {
	server := testkit.StartPostgres(t)
	sql(t, server.Database(), "CREATE ROLE one LOGIN; CREATE ROLE two LOGIN")
	prepare := func() (url string, as func(*testkit.Lab, string, string) *testkit.Lab) {
		url = server.Database()
		sql(t, url, "CREATE SCHEMA AUTHORIZATION one; CREATE SCHEMA AUTHORIZATION two")
		return url, func(lab *testkit.Lab, role, query string) *testkit.Lab {
			return lab.With("BERTH_STORE=" + strings.Replace(url, "berth@", role+"@", 1) + query)
		}
	}
	lab := testkit.NewLab(t)

	t.Run("the second role is refused, and with the grant that it names shares the store", func(t *testing.T) {
		url, as := prepare()
		as(lab, "one", "").Register(oneServer)
		testkit.JSON[any](as(lab, "one", ""), allocate()...)
		got := as(lab, "two", "").Pipe(oneServer, "register")
		require.Equal(t, 3, got.Exit)
		grant := got.Stderr[strings.Index(got.Stderr, "GRANT"):strings.Index(got.Stderr, "; nothing was written")]
		sql(t, url, strings.ReplaceAll(grant, "ROLE", "two"))
		assert.Equal(t, []string{"1"}, testkit.JSON[ledger.Entry](as(lab, "two", ""), allocate()...).GPUIDs)
	})
	t.Run("two stores in one database are read, and written once one is named", func(t *testing.T) {
		_, as := prepare()
		as(lab, "one", "?search_path=one").Register(oneServer)
		as(lab, "two", "?search_path=two").Register(oneServer)
		testkit.JSON[any](as(lab, "two", "?search_path=two"), allocate()...)

		got := as(lab, "two", "").Run("verify")
		assert.Contains(t, got.Stdout, `"open": 1`)
		assert.Contains(t, got.Stderr, "separate stores in the schemas one, two")
		assert.Equal(t, 3, as(lab, "two", "").Run(allocate()...).Exit)
		assert.Equal(t, []string{"1"},
			testkit.JSON[ledger.Entry](as(lab, "two", "?search_path=two"), allocate()...).GPUIDs)
	})
}

func TestThroughPgBouncer(t *testing.T) {
	server := testkit.StartPostgres(t)
	for _, mode := range []string{"session", "transaction"} {
		t.Run(mode, func(t *testing.T) {
			direct := server.Database()
			lab := newLab(t, gpus, "BERTH_STORE="+server.Pooled(t, direct, mode))
			replica := lab.Serve()
			history, failed := race([]client{
				byCommand(lab),
				byCommand(lab),
				byHTTP(t, replica.URL, replica.Token),
				byHTTP(t, replica.URL, replica.Token),
			}, 30)
			require.Empty(t, failed)
			assert.True(t, porcupine.CheckOperations(model, history))

			sql(t, direct, "SET application_name = 'a stuck writer'; BEGIN; SELECT FROM berth_store FOR UPDATE")
			got := lab.Background(allocate("--lock-timeout", "0.3s")...).Result()
			assert.Equal(t, 3, got.Exit)
			assert.Contains(t, got.Stderr, "a stuck writer")
			assert.True(t, testkit.JSON[placement.Verdict](lab, "verify").OK)
		})
	}
}

func TestRowsThatHaveVanishedAreReported(t *testing.T) {
	url := testkit.StartPostgres(t).Database()
	lab := newLab(t, 4, "BERTH_STORE="+url)
	for range 4 {
		testkit.JSON[any](lab, allocate()...)
	}
	sql(t, url, "DELETE FROM berth_ledger WHERE start = (SELECT max(start) FROM berth_ledger)")
	requireLossIsReportedUntilRepaired(t, lab)

	sql(t, url, "DELETE FROM berth_ledger WHERE start = (SELECT start FROM berth_ledger ORDER BY 1 OFFSET 1 LIMIT 1)")
	assert.Contains(t, lab.Run("verify").Stderr, "rows are missing")
	sql(t, url, "DROP TABLE berth_ledger")
	assert.Contains(t, lab.Run(allocate()...).Stderr, "has vanished")
}
