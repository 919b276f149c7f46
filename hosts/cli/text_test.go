package cli_test

import (
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

func TestNoTextOfAnyCommandPutsASecretInTheStore(t *testing.T) {
	secret := "ghp_" + strings.Repeat("A1b2C3", 6)
	lab := labWith(t, 1).With("BERTH_USER=" + secret)
	lab.Register(`{"name": "hpc", "kind": "slurm", "gpus": [{"type": "h100", "count": 4}]}`)
	book := []string{
		"allocate", "--pkg", secret, "--exp", secret, "--reason", "token " + secret, "--request-id", secret,
	}
	var said string
	run := func(stdin string, args ...string) string {
		got := lab.Pipe(stdin, args...)
		require.Zero(t, got.Exit, got.Stderr)
		said += got.Stdout + got.Stderr
		return got.Stdout
	}
	id := ledger.ParseEntry(run("", append(book, "--server", "box")...)).AllocID
	assert.Equal(t, id, ledger.ParseEntry(run("", append(book, "--server", "box")...)).
		AllocID, "its request id still works")
	run("", "allocate", "--pkg", "p", "--exp", "e", "--server", "hpc", "--gpu-ids", secret)
	run("", "link", "--alloc", id, "--run-id", secret, "--runs-root", secret, "--job-id", secret)
	run("n1|idle|gpu:"+secret+":4\n", "snapshot", "--server", "hpc", "--from", "-")
	run("", "token", "create", "--tokens", "tokens.json", "--user", secret, "--role", "user")
	lab.Background("allocate", "--pkg", secret, "--exp", secret, "--server", "box", "--wait").Says("place 1")
	queue := string(testkit.Read(t, lab.Resource("queue.json")))
	run("", "release", "--alloc", id, "--outcome", "ENDED", "--reason", secret)

	assert.Contains(t, said, "looks like a secret")
	assert.NotContains(t, said+queue, secret)
	for _, name := range []string{
		lab.Resource("allocations.jsonl"), lab.Resource("snapshots", "hpc.json"), lab.Dir + "/tokens.json",
	} {
		assert.NotContains(t, string(testkit.Read(t, name)), secret, name)
	}
}

func TestOthersTextCannotSteerATerminalOrAnAgent(t *testing.T) {
	const odd, active = "a\x1b[2Jb\u202ec\u009bd\x7f", "[\x1b\u202e\u009b\x7f]"
	lab := labWith(t, 1)
	testkit.JSON[any](lab.With("BERTH_USER="+odd), "allocate", "--pkg", odd, "--exp", odd)
	assert.Equal(t, odd, status(lab).Open[0].Pkg, "the value itself is kept")
	assert.NotRegexp(t, active, lab.Run("status", "--format", "json").Stdout)

	session, _ := connect(t, lab, "mcp")
	for name, arguments := range map[string]map[string]any{
		"allocate": {"pkg": "p", "exp": "e"},
		"status":   {},
		"link":     {"alloc": status(lab).Open[0].AllocID, "run_id": "r"},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		require.NoError(t, err)
		var text string
		for _, content := range result.Content {
			text += content.(*mcp.TextContent).Text
		}
		assert.Contains(t, text, `\u202e`, name)
		assert.NotRegexp(t, active, text, name)
	}
}

func TestAFlagGivenTwiceWarns(t *testing.T) {
	lab := labWith(t, 4)
	got := lab.Run(allocate("--server", "other", "--server=box")...)
	assert.Zero(t, got.Exit)
	assert.Contains(t, got.Stderr, "--server is given more than once")
	assert.Contains(t, lab.Run("--data", "a", "list", "--data", "b").Stderr, "--data is given more than once")
	assert.Empty(t,
		lab.Run(allocate("--server", "box", "--server", "box", "--gpu-ids", "1", "--gpu-ids", "2")...).Stderr)
}

func inUTF16(text string) string {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+text)))
	return string(data)
}

func TestARegistryKeepsItsPricesHoweverItIsSaved(t *testing.T) {
	lab := testkit.NewLab(t)
	lab.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	testkit.CopyTree(t, testkit.Root("examples", "data"), filepath.Join(lab.Dir, "data"))
	registry, want := string(testkit.Read(t, lab.Resource("servers.json"))), lab.Run("recommend")
	require.Contains(t, want.Stdout, "cost_per_gpu_hour")
	for _, saved := range []string{inUTF16(registry), strings.ReplaceAll(registry, "resource_id", `resource\u005fid`)} {
		testkit.Write(t, lab.Resource("servers.json"), saved)
		assert.Equal(t, want, lab.Run("recommend"))
	}
}
