package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/refcheck"
	"github.com/berth/berth/internal/testkit"
)

func exampleLab(t *testing.T, folder string) *testkit.Lab {
	lab := testkit.NewLab(t)
	testkit.CopyTree(t, testkit.Root("examples", folder), filepath.Join(lab.Dir, "data"))
	return lab
}

func edit(t *testing.T, lab *testkit.Lab, file string, pairs ...string) {
	path := filepath.Join(lab.Dir, "data", file)
	before := string(testkit.Read(t, path))
	after := strings.NewReplacer(pairs...).Replace(before)
	require.NotEqual(t, before, after)
	testkit.Write(t, path, after)
}

func TestValidateReportsEverythingAndNoSecret(t *testing.T) {
	const secret = "madeUpPlumTree"
	lab := exampleLab(t, "data")
	require.Zero(t, lab.Run("inventory", "validate", "--strict").Exit)
	edit(t, lab, "resources/host-01.json", `"active",`, `"active",,`, "Runs", "password="+secret)
	edit(t, lab, "resources/host-02.json", "Runs", "s3://example-copies/db", `"owner"`,
		`"Password=`+secret+`": 1, "owner"`)
	for format, want := range map[string]string{
		"text": "data/resources/host-02.json:9:18: error", "json": `"file": "resources/host-02.json"`,
		"github": "::error file=data/resources/host-02.json,line=9,col=18,title=inline_endpoint::",
		"sarif":  `"uri": "data/resources/host-01.json"`,
	} {
		got := lab.Run("inventory", "validate", "--format", format)
		assert.Equal(t, 1, got.Exit)
		for _, text := range []string{want, "syntax", "inline_secret", "inline_endpoint"} {
			assert.Contains(t, got.Stdout, text)
		}
		assert.NotContains(t, got.Stdout+got.Stderr, secret)
	}
	for _, command := range []string{
		"inventory list", "inventory show host-02", "inventory gaps", "inventory export", "inventory migrate", "cost",
	} {
		got := lab.Run(strings.Fields(command)...)
		assert.NotContains(t, got.Stdout+got.Stderr, secret, command)
	}
	assert.Zero(t, lab.Run("inventory", "validate", "data/resources/gpu-box.json", "--strict").Exit)
	assert.Equal(t, 1, lab.Run("inventory", "validate", "--data", "nowhere").Exit)
}

// hookedLab is a repository with one commit, and the manual's pre-commit hook.
func hookedLab(t *testing.T) *testkit.Lab {
	testkit.Need(t, "git")
	lab := exampleLab(t, "data").With("GIT_CONFIG_GLOBAL=/dev/null")
	got := lab.Shell("sh", `git init -q && git config user.name t && git config user.email t@example.org &&
		berth inventory new disk && git add -A && git commit -qm c && `+
		inInventoryManual(t, `(printf .*pre-commit\nchmod .*)`))
	require.Zero(t, got.Exit, got.Stderr)
	return lab
}

func inInventoryManual(t *testing.T, pattern string) string {
	found := regexp.MustCompile(pattern).FindSubmatch(testkit.Read(t, testkit.Root("docs", "inventory.md")))
	require.NotNil(t, found, pattern)
	return string(found[1])
}

func TestTheHookStopsAnUnapprovedPurchase(t *testing.T) {
	lab := hookedLab(t)
	edit(t, lab, "resources/disk.json", `"proposed"`, `"active"`)
	assert.Zero(t, lab.Run("inventory", "validate").Exit)
	for _, commit := range []string{"git commit -qam c", "git commit -qm c data/resources/disk.json"} {
		got := lab.Shell("sh", commit)
		assert.NotZero(t, got.Exit)
		assert.Contains(t, got.Stderr, "decision_required")
	}
	assert.Equal(t, 2, lab.Run("inventory", "validate", "--base", "--output=x").Exit)
}

func TestTheHookChecksWhatIsStagedAndNothingElse(t *testing.T) {
	lab := hookedLab(t)
	const clean, leaking = `"owner": "platform"`, `"owner": "mysql -u root -pS3cr3tPa55"`
	edit(t, lab, "resources/host-01.json", clean, leaking)
	require.Zero(t, lab.Shell("sh", "git add data").Exit)
	edit(t, lab, "resources/host-01.json", leaking, `"owner": "ops"`)
	got := lab.Shell("sh", "git commit -qm c")
	assert.Contains(t, got.Stderr, "inline_secret")
	assert.NotContains(t, got.Stderr, "S3cr3tPa55")

	require.Zero(t, lab.Shell("sh", "git add data").Exit)
	edit(t, lab, "resources/host-02.json", clean, leaking)
	got = lab.Shell("sh", "git commit -qm c")
	assert.Zero(t, got.Exit, got.Stderr)
}

func TestTheManualsStepForGitHubActionsPassesOnAPushAndOnAPullRequest(t *testing.T) {
	lab, step := hookedLab(t), inInventoryManual(t, `- run: (.*)`)
	require.Zero(t, lab.Shell("sh", "git update-ref refs/remotes/origin/main HEAD").Exit)
	for branch, exit := range map[string]int{"": 0, "main": 0, "mistyped": 2} {
		got := lab.With("GITHUB_BASE_REF="+branch).Shell("sh", step)
		assert.Equal(t, exit, got.Exit, got.Stdout+got.Stderr)
	}
}

func TestMigrateShowsAPatchThenWritesItOnce(t *testing.T) {
	testkit.Need(t, "git")
	patched, written := exampleLab(t, "data-0.2"), exampleLab(t, "data-0.2")
	got := patched.Shell("sh", "berth inventory migrate >patch && cd data && git apply ../patch && rm ../patch")
	require.Zero(t, got.Exit, got.Stderr)
	for range 2 {
		require.Zero(t, written.Run("inventory", "migrate", "--write").Exit)
		assert.Equal(t, testkit.Tree(t, patched.Dir), testkit.Tree(t, written.Dir))
	}
	assert.Contains(t, written.Run("inventory", "validate").Stdout, `"findings": []`)
}

func TestImportIsAllOrNothing(t *testing.T) {
	lab := exampleLab(t, "data")
	before := testkit.Tree(t, lab.Dir)
	got := lab.Pipe("id,name,kind,status\nnew,New,k,active\nother,Other,k,ordered\n", "inventory", "import", "-")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "row 3, column status")
	assert.Contains(t, lab.Shell("sh", "berth inventory export | berth inventory import -").Stdout, `"written": []`)
	assert.Equal(t, before, testkit.Tree(t, lab.Dir))
}

func TestCheckRefsAgainstACheckoutAndARealVault(t *testing.T) {
	const value = "madeUpQuinceTree"
	address := "127.0.0.1:" + testkit.FreePort(t)
	lab := testkit.NewLab(t).With("VAULT_ADDR=http://"+address, "VAULT_TOKEN=root", "HOME="+t.TempDir())
	server := exec.Command(testkit.Need(t, "vault"), "server", "-dev", "-dev-root-token-id=root",
		"-dev-no-store-token", "-dev-listen-address="+address)
	server.Env = testkit.Env(lab.Env...)
	testkit.Start(t, server)
	testkit.Until(t, "Vault", func() bool { return lab.Shell("sh", "vault kv put secret/live v="+value).Exit == 0 })
	// The token can read no value, so a check that asked for one would fail.
	setup := lab.Shell("sh", `set -e; { for name in deleted destroyed hidden; do vault kv put secret/$name v=1; done
		vault kv delete secret/deleted; vault kv destroy -versions=1 secret/destroyed;
		vault kv metadata put secret/empty
		vault kv metadata put -delete-version-after=99h secret/expiring; vault kv put secret/expiring v=1
		vault secrets enable -path=old -version=1 kv; vault kv put old/team/live v=1
		echo 'path "secret/metadata/*" { capabilities = ["read"] }
		path "old/*" { capabilities = ["list"] }
		path "secret/metadata/hidden" { capabilities = ["deny"] }' | vault policy write metadata -; } >&2;
		vault token create -policy=metadata -field=token`)
	require.Zero(t, setup.Exit, setup.Stderr)

	testkit.Write(t, filepath.Join(lab.Dir, "reef", "b.yaml"), "spec:\n  endpoint: "+value+"\n")
	testkit.Write(t, filepath.Join(lab.Dir, "reef", "main.tf"), "output \"url\" {\n  value = 1\n}\n")
	want := map[string]string{
		"secret:secret/live":       "found",
		"secret:secret/expiring#v": "found",
		"secret:old/team/live":     "found",
		"secret:old/team/absent":   "missing",
		"secret:secret/deleted":    "missing",
		"secret:secret/destroyed":  "missing",
		"secret:secret/empty":      "missing", "secret:secret/absent": "missing", "secret:secret/hidden": "unknown",
		"reef:x/b.yaml#spec.endpoint": "found",
		"reef:x/b.yaml#port":          "missing",
		"reef:x/c.yaml":               "missing",
		"reef:x/main.tf#url":          "found",
		"reef:y/b.yaml":               "unknown",
	}
	entries := map[bool][]string{}
	for ref := range want {
		entries[ref[0] == 'r'] = append(entries[ref[0] == 'r'], fmt.Sprintf(`{"name": "n", "ref": %q}`, ref))
	}
	testkit.Write(t, filepath.Join(lab.Dir, "data", "resources", "a.json"),
		fmt.Sprintf(`{"resource_id": "a", "operational_refs": [%s], "credential_handles": [%s]}`,
			strings.Join(entries[true], ","), strings.Join(entries[false], ",")))
	testkit.Write(t, filepath.Join(lab.Dir, "token"), setup.Stdout+"\n")
	got := lab.With("VAULT_TOKEN=", "BAO_TOKEN_PATH=token").Run("inventory", "check-refs", "--reef", "x=reef")
	assert.Equal(t, 1, got.Exit, got.Stderr)
	assert.NotContains(t, got.Stdout+got.Stderr, value)
	var report refcheck.Report
	require.NoError(t, json.Unmarshal([]byte(got.Stdout), &report))
	statuses := map[string]string{}
	for _, ref := range report.Refs {
		statuses[ref.Ref.Ref] = ref.Status
	}
	assert.Equal(t, want, statuses)
}

func TestPlacementFindsAServersRecordAndMindsNoOther(t *testing.T) {
	lab := exampleLab(t, "data")
	lab.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	edit(t, lab, "resources/gpu-box.json", `"active"`, `"retiring"`)
	edit(t, lab, "resources/host-01.json", `"active",`, `"active",,`)
	records := filepath.Join(lab.Dir, "data", "resources")
	require.NoError(t, os.Rename(filepath.Join(records, "gpu-box.json"), filepath.Join(records, "other-name.json")))

	best := testkit.JSON[placement.Recommendation](lab, "recommend", "--gpu-type", "a100").Candidates[0]
	require.NotNil(t, best.CostPerGPUHour)
	assert.Equal(t, "EUR", best.CostPerGPUHour.Currency)

	got := lab.Run(allocate("--server", "atlas")...)
	assert.Zero(t, got.Exit)
	assert.Contains(t, got.Stderr, "retiring")
	assert.Empty(t, lab.Run(allocate("--server", "desk")...).Stderr)
}

func TestValidateWarnsOfAFileThatItWouldPassOver(t *testing.T) {
	lab := testkit.NewLab(t)
	testkit.CopyTree(t, testkit.Root("examples", "data"), filepath.Join(lab.Dir, "data"))
	testkit.Write(t, filepath.Join(lab.Dir, "data", "resources", "pasted.txt"), `{"resource_id": "new"}`)
	got := lab.Run("inventory", "validate", "--format", "text")
	assert.Zero(t, got.Exit)
	assert.Regexp(t, `pasted\.txt.*ends in \.json`, got.Stdout)
	assert.Equal(t, 1, lab.Run("inventory", "validate", "--strict").Exit)
}
