package client_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/client"
	"github.com/berth/berth/internal/testkit"
)

func TestEveryKindOfPlaceGivesTheCommandLinesAnswers(t *testing.T) {
	lab := testkit.NewLab(t).With("BERTH_DATA=" + testkit.Root("examples", "data"))
	lab.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	testkit.Write(t, lab.Resource("allocations.jsonl"),
		string(testkit.Read(t, testkit.Root("examples", "september.jsonl"))))
	want := testkit.JSON[cost.Report](lab, "cost", "--month", "2026-09")
	require.NotEmpty(t, want.Rows)
	database := testkit.StartPostgres(t).Database()
	testkit.JSON[any](lab, "store", "copy", "--to", database)

	open := func(place string) *client.Client {
		options := client.Options{User: "u", Token: lab.Token("u", "user"), Data: testkit.Root("examples", "data")}
		c, err := client.Open(place, options)
		require.NoError(t, err)
		t.Cleanup(c.Close)
		return c
	}
	folder := open(filepath.Join(lab.Dir, "outputs"))
	handler, err := folder.Handler(client.HandlerOptions{
		Tokens: filepath.Join(lab.Dir, "tokens.json"), Berth: testkit.Berth(t), Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	server := httptest.NewServer(http.StripPrefix("/berth", handler))
	defer server.Close()

	for name, c := range map[string]*client.Client{
		"folder": folder, "database": open(database), "server": open(server.URL + "/berth"),
	} {
		got, err := client.Call(t.Context(), c, core.Cost, cost.Request{Period: cost.Period{Month: "2026-09"}})
		require.NoError(t, err, name)
		assert.Equal(t, want, got.Result, name)

		booked, err := c.Wait(t.Context(), placement.AllocateRequest{
			Requirement: placement.Requirement{Pkg: "p", Exp: "e"},
		})
		require.NoError(t, err, name)
		runs := t.TempDir()
		_, err = client.Call(t.Context(), c, core.Link, placement.LinkRequest{
			Alloc: booked.Result.AllocID, RunID: "r", RunsRoot: runs,
		})
		require.NoError(t, err, name)
		testkit.Write(t, filepath.Join(runs, "p", "runs", "r", "status.json"), `{"status": "COMPLETED"}`)
		status, err := c.Status(t.Context(), placement.StatusRequest{Mine: true})
		require.NoError(t, err, name)
		assert.Len(t, status.Result.Leaks, 1, name)
		reconciled, err := c.Reconcile(t.Context(), placement.ReconcileRequest{Apply: true})
		require.NoError(t, err, name)
		assert.Len(t, reconciled.Result.Releases, 1, name)
	}
}
