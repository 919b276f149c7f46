package schemas_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/engines"
)

func schema(t *testing.T, name string) func(document []byte) error {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	s, err := c.Compile(name + ".schema.json")
	require.NoError(t, err)
	return func(document []byte) error {
		v, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		require.NoError(t, err)
		return s.Validate(v)
	}
}

var (
	keys = strings.Fields(
		`name kind status control path tmux_session
		gpus type count mem_gb ids uuids runtime_ids per_node gres out_of_service
		slurm account max_hours queues partitions
		tags skill start_latency resource_id provider costs months to per renews_on depends_on
		links external_ids workload_ids extra waivers decision by date reason
		alternatives ref gap none actual weight from digest share see what out_of_scope bogus`)
	values = strings.Split(`null|true|0|1|2.0|-1|1.5|70000|""|" "|"x"|"a `+
		`b"|"../x"|[]|["x"]|["x","x"]|[1]|{}|{"x":"y"}|`+
		`[{"name":"x","weight":2}]|[{"name":"x","weight":"0"}]|{"x":{}}|`+
		`"0.5"|"1.5"|"0"|"tmux"|"ordered"|"proposed"|"retired"|`+
		`"approved"|"gap"|"once"|"gpu-hour"|"USD"|"usd"|"2030-01-01"|"2030-02-30"|`+
		`"reef:a/b#c"|"reef:a/../b"|"reef:a/.b/..."|"secret:a/b"|"secret:a/b#"|"reef-"|"https://example.org/"`, "|")
)

// mutate removes, adds or replaces one thing, somewhere.
func mutate(r *rand.Rand, v any) any {
	switch v := v.(type) {
	case map[string]any:
		own := append(slices.Sorted(maps.Keys(v)), keys[r.IntN(len(keys))])
		if key := own[r.IntN(len(own))]; r.IntN(6) == 0 {
			delete(v, key)
		} else if r.IntN(12) > 0 {
			v[key] = mutate(r, v[key])
		} else {
			break
		}
		return v
	case []any:
		if len(v) > 0 && r.IntN(5) > 0 {
			v[0] = mutate(r, v[0])
			return v
		}
	}
	return json.RawMessage(values[r.IntN(len(values))])
}

func agree(t *testing.T, seeds [][]byte, bySchema func([]byte) error, byCore func([]byte) []string) {
	r, verdicts := rand.New(rand.NewPCG(4, 4)), map[bool]int{}
	for range 3000 {
		var v any
		require.NoError(t, json.Unmarshal(seeds[r.IntN(len(seeds))], &v))
		document, _ := json.Marshal(mutate(r, v))
		// These are the rules of one file that a schema cannot state.
		faults := byCore(document)
		if slices.ContainsFunc(faults, func(f string) bool {
			return slices.ContainsFunc([]string{
				"must come after from", "but count is", "not in this block", "repeats the GPU id", "closes a cycle",
				"second time", "out of scope", "an empty list",
			},
				func(text string) bool { return strings.Contains(f, text) })
		}) {
			continue
		}
		err := bySchema(document)
		require.Equal(t, err == nil, len(faults) == 0, "%s\nschema: %v\ncore: %v", document, err, faults)
		verdicts[err == nil]++
	}
	assert.Greater(t, verdicts[true], 100)
	assert.Greater(t, verdicts[false], 100)
}

func TestCoreAndSchemasGiveTheSameVerdicts(t *testing.T) {
	for name, pattern := range map[string]string{
		"resource-0.3": "data/resources", "resource-0.2": "data-0.2/resources", "reef-view": "data/reefs",
	} {
		t.Run(name, func(t *testing.T) {
			paths, _ := filepath.Glob(testkit.Root("examples", pattern, "*.json"))
			var seeds [][]byte
			for _, path := range paths {
				seeds = append(seeds, testkit.Read(t, path))
			}
			agree(t, seeds, schema(t, name), func(document []byte) (faults []string) {
				file := inventory.File{Path: filepath.Base(pattern) + "/x.json", Content: document}
				for _, f := range inventory.Validate([]inventory.File{file}, inventory.ValidateRequest{Partial: true},
					nil).Findings {
					if f.Severity == inventory.Error {
						faults = append(faults, f.Message)
					}
				}
				return faults
			})
		})
	}
	t.Run("server", func(t *testing.T) {
		var servers []json.RawMessage
		require.NoError(t, json.Unmarshal(testkit.Read(t, testkit.Root("examples", "servers.json")), &servers))
		agree(t, [][]byte{servers[0], servers[1], servers[2]}, schema(t, "server"), func(document []byte) []string {
			empty := core.World{Ledger: ledger.State{}.Feed(nil)}
			_, err := core.Register.Decide(empty, placement.RegisterRequest{Servers: document})
			return reason.Sentences(reason.Of(err))
		})
	})
}

func TestWhatTheCoreWritesFitsTheSchemas(t *testing.T) {
	entry, snapshot, checked := schema(t, "ledger-entry"), schema(t, "snapshot"), 0
	for _, call := range engines.Calls(t) {
		answer := struct{ Writes core.Writes }{}
		require.NoError(t, json.Unmarshal(core.Call(call), &answer))
		for line := range bytes.Lines(bytes.TrimSpace(answer.Writes.Append)) {
			require.NoError(t, entry(line))
			checked++
		}
		for _, content := range answer.Writes.Snapshots {
			if len(content) > 0 {
				require.NoError(t, snapshot(content))
				checked++
			}
		}
	}
	assert.Greater(t, checked, 50)
	assert.Error(t, entry([]byte(`{"op": "allocate", "alloc_id": "a", "t": 1}`)))
	assert.Error(t, snapshot([]byte(`{"server": "a", "t": 1, "gpus": [{"index": 0}]}`)))
}

func TestTheExampleBudgetsFitTheirSchema(t *testing.T) {
	check := schema(t, "budgets")
	require.NoError(t, check(testkit.Read(t, testkit.Root("examples", "data", "budgets.json"))))
	assert.Error(t, check([]byte(`[{"consumer": "p", "per": "month", "amount": "5"}]`)))
}
