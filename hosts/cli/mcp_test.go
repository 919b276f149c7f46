package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

func connect(t *testing.T, lab *testkit.Lab, args ...string) (*mcp.ClientSession, map[string]*mcp.Tool) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: lab.Command(args...)}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	tools := map[string]*mcp.Tool{}
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		tools[tool.Name] = tool
	}
	return session, tools
}

func fits(t *testing.T, schema, value any) {
	var s jsonschema.Schema
	data, _ := json.Marshal(schema)
	require.NoError(t, json.Unmarshal(data, &s))
	resolved, err := s.Resolve(nil)
	require.NoError(t, err)
	require.NoError(t, resolved.Validate(value))
}

func TestAnMCPClientCompletesTheFlow(t *testing.T) {
	lab := testkit.NewLab(t)
	_, tools := connect(t, lab, "mcp")
	assert.NotContains(t, tools, "register")
	list, _ := json.Marshal(tools)
	t.Logf("the list of tools takes %d bytes", len(list))
	assert.Less(t, len(list), 21_000)
	assert.Equal(t, []any{"pkg", "exp"}, tools["allocate"].InputSchema.(map[string]any)["required"])
	assert.True(t, tools["status"].Annotations.ReadOnlyHint)
	assert.False(t, tools["allocate"].Annotations.ReadOnlyHint)

	session, tools := connect(t, lab, "mcp", "--allow-register")
	call := func(name, arguments string) string {
		var input any
		require.NoError(t, json.Unmarshal([]byte(arguments), &input))
		fits(t, tools[name].InputSchema, input)
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: input})
		require.NoError(t, err)
		if !result.IsError {
			fits(t, tools[name].OutputSchema, result.StructuredContent)
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
	call("register", `{"servers": {"name": "box", "kind": "local", "gpus": [{"type": "t4", "count": 2}]}}`)
	assert.Contains(t, call("list", `{}`), `"box"`)
	assert.Contains(t, call("probe", `{"server": "box"}`), "nvidia-smi")
	call("snapshot", `{"server": "box", "capture": "0, 9000, 16000, 90\n1, 0, 16000, 0\n"}`)
	assert.Contains(t, call("recommend", `{"here": true}`), "confirmed-free")
	entry := ledger.ParseEntry(call("allocate", `{"pkg": "p", "exp": "e", "wait_seconds": "1m"}`))
	require.Equal(t, []string{"1"}, entry.GPUIDs)
	assert.Contains(t, call("allocate", `{"pkg": "p", "exp": "e", "gpus": 2}`), "[capacity]")
	assert.Contains(t, call("environment", `{"alloc_id": "`+entry.AllocID+`"}`), "CUDA_VISIBLE_DEVICES=1")
	assert.Contains(t, call("extend", `{"alloc_id": "`+entry.AllocID+`", "for": "2h"}`), "expected_end")
	reserved := ledger.ParseEntry(call("reserve", `{"pkg": "p", "exp": "e", "at": "next", "for": "2h"}`))
	assert.Contains(t, call("calendar", `{}`), reserved.ReservationID)
	assert.Contains(t, call("unreserve", `{"reservation_id": "`+reserved.ReservationID+`"}`), "unreserve")
	assert.Contains(t, call("policy_set", `{"policy": {"order": "fair"}}`), "fair")
	assert.Contains(t, call("simulate", `{"trace": "submit,duration,gpus\n0,1,1"}`), `"jobs":1`)
	call("link", `{"alloc_id": "`+entry.AllocID+`", "run_id": "r"}`)
	assert.Contains(t, call("status", `{"mine": true}`), `"run_id":"r"`)
	assert.Contains(t, call("reconcile", `{"apply": true}`), `"releases":[]`)
	assert.Contains(t, call("release", `{"alloc_id": "`+entry.AllocID+`", "outcome": "COMPLETED"}`), "COMPLETED")
	old, err := session.CallTool(t.Context(),
		&mcp.CallToolParams{Name: "release", Arguments: map[string]any{"alloc": "a-1"}})
	require.NoError(t, err)
	assert.Contains(t, old.Content[0].(*mcp.TextContent).Text, "allocation_not_open",
		"the first release's name is still read")
	assert.Contains(t, call("history", `{}`), "released_at")
	assert.Empty(t, status(lab).Open)
}

func TestTheOfficialTypeScriptClientTakesEveryTool(t *testing.T) {
	if _, err := os.Stat(testkit.Root("node_modules", "@modelcontextprotocol", "sdk")); err != nil {
		testkit.Missing(t, "the MCP SDK, from `npm ci`")
	}
	lab := labWith(t, 1)
	// The client checks the list against the protocol, and each result against its tool's schema.
	node := exec.Command(testkit.Need(t, "node"), "--input-type=module", "-e", `
		import { Client } from "@modelcontextprotocol/sdk/client/index.js";
		import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
		const [command, cwd] = process.argv.slice(1);
		const client = new Client({ name: "test", version: "1" });
		await client.connect(new StdioClientTransport({ command, cwd, args: ["mcp", "--allow-register"] }));
		try {
			console.log((await client.listTools()).tools.map((tool) => tool.name).join());
			const disabled = await client.callTool({ name: "disable", arguments: { server: "box" } });
			console.log(disabled.structuredContent.status);
		} finally {
			await client.close();
		}`, testkit.Berth(t), lab.Dir)
	node.Dir = testkit.Root()
	got := testkit.Run(node)
	require.Zero(t, got.Exit, got.Stderr)
	assert.Contains(t, got.Stdout, "register")
	assert.Contains(t, got.Stdout, "DISABLED")
}

// checkPlain wants one type for everything in a schema, and items for each array.
func checkPlain(t *testing.T, at string, schema map[string]any) {
	assert.IsType(t, "", schema["type"], at)
	if schema["type"] == "array" {
		require.IsType(t, schema, schema["items"], at)
		checkPlain(t, at+"[]", schema["items"].(map[string]any))
	}
	properties, _ := schema["properties"].(map[string]any)
	for name, field := range properties {
		checkPlain(t, at+"."+name, field.(map[string]any))
	}
}

func TestEverySchemaIsOneThatAStrictClientTakes(t *testing.T) {
	_, tools := connect(t, testkit.NewLab(t), "mcp", "--allow-register")
	for name, tool := range tools {
		checkPlain(t, name, tool.InputSchema.(map[string]any))
		checkPlain(t, name+"'s result", tool.OutputSchema.(map[string]any))
	}
}

func TestTheToolsForJobsAreFewAndNameNoGPUOfAnotherMachine(t *testing.T) {
	lab := testkit.NewLab(t).With("BERTH_HERE=desk")
	lab.Register(`[{"name": "desk", "kind": "ssh", "gpus": [{"type": "t4", "count": 1}]},
		{"name": "far", "kind": "ssh", "control": {"host": "far.example"}, "gpus": [{"type": "a100", "count": 2}]}]`)
	session, tools := connect(t, lab, "mcp", "--tools", "jobs")
	list, _ := json.Marshal(tools)
	t.Logf("the list of tools takes %d bytes", len(list))
	assert.LessOrEqual(t, len(tools), 8)
	assert.Less(t, len(list), 6000)
	call := func(name string, arguments map[string]any) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		require.NoError(t, err)
		return result.Content[0].(*mcp.TextContent).Text
	}

	far := ledger.ParseEntry(call("allocate", map[string]any{"pkg": "p", "exp": "e", "gpus": 2, "for": "2h"}))
	assert.InDelta(t, 7200, far.ExpectedEnd-far.T, 0.01)
	answer := call("environment", map[string]any{"alloc_id": far.AllocID})
	assert.Contains(t, answer, "[not_here]")
	assert.Contains(t, answer, "ssh -- far.example berth-run --alloc "+far.AllocID)
	assert.NotContains(t, call("status", map[string]any{"mine": true}), "t4")
}
