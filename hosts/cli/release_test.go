package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

func TestReleasedDataOpensWhole(t *testing.T) {
	releases, _ := filepath.Glob("testdata/release-*")
	require.NotEmpty(t, releases)
	for _, release := range releases {
		check := func(t *testing.T, env ...string) {
			lab := testkit.NewLab(t).With(env...)
			testkit.CopyTree(t, release, lab.Dir)
			var answers map[string]any
			require.NoError(t, json.Unmarshal(testkit.Read(t, filepath.Join(release, "answers.json")), &answers))
			require.NotEmpty(t, answers)
			for command, want := range answers {
				includes(t, command, want, testkit.JSON[any](lab, strings.Fields(command)...), "reasons", "reason")
			}
			testkit.JSON[any](lab, allocate("--server", "atlas")...)
		}
		t.Run(release+"/files", func(t *testing.T) { check(t) })
		t.Run(release+"/postgres", func(t *testing.T) {
			server := testkit.StartPostgres(t)
			url := server.Database()
			restore := server.Command("psql", "-v", "ON_ERROR_STOP=1", url)
			restore.Stdin = bytes.NewReader(testkit.Read(t, filepath.Join(release, "postgres.sql")))
			got := testkit.Run(restore)
			require.Zero(t, got.Exit, got.Stderr)
			check(t, "BERTH_STORE="+url)
		})
	}
}

func TestInstallingOutsideTheCheckout(t *testing.T) {
	if _, err := os.Stat(testkit.Root(".git")); err != nil {
		testkit.Missing(t, "a git checkout")
	}
	dir := t.TempDir()
	sh := func(t *testing.T, script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, testkit.Env("MAKEFLAGS=", "XDG_CACHE_HOME="+dir,
			"GOCACHE="+strings.TrimSpace(testkit.Run(exec.Command("go", "env", "GOCACHE")).Stdout))
		got := testkit.Run(cmd)
		require.Zero(t, got.Exit, "%s\n%s", got.Stdout, got.Stderr)
		return got.Stdout
	}
	mainJob := func(t *testing.T, berth string) {
		assert.Contains(t, sh(t, `cd "$(mktemp -d "$PWD/job.XXXX")"; b=../`+berth+`
			$b register --file ../clone/examples/servers.json;
			cat ../clone/examples/captures/atlas.csv | $b snapshot --server atlas --from -; $b recommend
			eval "$($b allocate --server atlas --pkg p --exp e --gpu-count 2 --format env)";
			echo "on $CUDA_VISIBLE_DEVICES"
			$b release --alloc "$BERTH_ALLOC" --outcome COMPLETED; $b status --check`), "on 0,1")
	}
	sh(t, testkit.Need(t, "git")+" clone -q file://"+testkit.Root()+" clone")

	t.Run("by go install, which has no module", func(t *testing.T) {
		sh(t, `GOBIN=$PWD/plain CGO_ENABLED=0 go -C clone install -trimpath ./hosts/cli/berth`)
		mainJob(t, "plain/berth")
		assert.Contains(t, sh(t, "! plain/berth --engine wasm list 2>&1"), "make build")
	})
	t.Run("from the archive", func(t *testing.T) {
		sh(t, "make -C clone dist web PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH+
			"; mkdir unpacked; tar -xzf clone/dist/berth_*.tar.gz -C unpacked --strip-components 1")
		mainJob(t, "unpacked/berth")
		assert.Contains(t, sh(t, "unpacked/berth conformance --engine wasm"), `"failed": 0`)
		assert.Contains(t, sh(t,
			"cat unpacked/berth.1 unpacked/completions/berth.fish; ls clone/dist/web/berth-core.wasm"), "allocate")
		sh(t, "cd clone/dist; "+testkit.Need(t, "sha256sum")+" -c SHA256SUMS")
	})
	t.Run("from the npm tarball", func(t *testing.T) {
		assert.Contains(t, sh(t, `mkdir js; cd js; echo '{}' >package.json; `+testkit.Need(t, "npm")+
			` install --offline --no-audit ../clone/dist/*.tgz
			node --input-type=module -e 'import {load} from "berth-core";
			const berth = await load(),
			servers = [{name: "s", kind: "ssh", gpus: [{type: "t", count: 3}]}];
			const ledger = await berth.fold(undefined,
			Buffer.from(JSON.stringify({op: "allocate", alloc_id: "a", server: "s", gpu_ids: ["0"], t: 1})));
			console.log("free:",
			(await berth.call("recommend", {}, {servers, ledger})).result.candidates[0].gpu_ids.join())'`), "free: 1")
	})
	t.Run("as a library", func(t *testing.T) {
		testkit.Write(t, filepath.Join(dir, "tool", "go.mod"), "module example.org/tool\ngo 1.26.0\nrequire "+
			"github.com/berth/berth v0.0.0\nreplace github.com/berth/berth => ../clone\n")
		testkit.Write(t, filepath.Join(dir, "tool", "main.go"), `package main
			import ("fmt"; "github.com/berth/berth/core"; "github.com/berth/berth/core/placement")
			func main() {
				d, err := core.Register.Decide(core.World{},
				placement.RegisterRequest{Servers: []byte("{\"name\": \"s\", \"kind\": \"ssh\"}")})
				fmt.Println(d.Result.Servers[0].Status, err)
			}`)
		assert.Equal(t, "ACTIVE <nil>\n", sh(t, "go -C tool run -mod=mod ."))
	})
}
