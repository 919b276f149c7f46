package cli_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

func TestHelpLeadsWithTheCommandsOfDailyUse(t *testing.T) {
	_, commands, _ := strings.Cut(testkit.NewLab(t).Run("--help").Stdout, "COMMANDS:\n")
	assert.Regexp(t, `^ +status .*\n +recommend .*\n +allocate .*\n +release .*\n +logs .*\n +stop `, commands)
}

const (
	booked = `eval "$(berth allocate --server desk --pkg p --exp e --format env)"; ID=$BERTH_ALLOC`
	begun  = `ID=$(berth-run --detach -- sleep 1 | grep -om1 'j-[0-9a-f]*'); trap 'berth logs $ID --follow' EXIT`
	issued = `ID=$(berth token create --user ci | grep -om1 't-[0-9a-f]\{8\}')`
)

// supposed is what an example takes to have happened. ID then stands for its made-up id.
var supposed = map[string]string{
	"link": booked, "release": booked, "extend": booked, "logs": begun, "stop": begun, "token revoke": issued,
	"unreserve":            `ID=$(berth reserve --at +1h --for 1h --pkg p --exp e | grep -om1 'r-[0-9a-f]\{12\}')`,
	"cost reopen":          "berth cost close --month 2026-09",
	"inventory waive":      `sed -i '1s/{/{"extra": {"serial": "10.20.30.40"},/' data/resources/host-01.json`,
	"inventory check-refs": "mkdir -p reef-storage/buckets; echo 'endpoint: x' >reef-storage/buckets/backup.yaml",
}

var madeUpID = regexp.MustCompile(`(\w-)?5c01\w*`)

// firstExample is the first of a help's commands that calls the one which it is about.
func firstExample(t *testing.T, name, help string) string {
	_, help, _ = strings.Cut(help, "DESCRIPTION:")
	example := regexp.MustCompile(`(?m)^ +(echo (?s:.*?)\| |source <\()?berth ` + name + `\b.*`).FindString(help)
	require.NotEmpty(t, example, "its help has no example")
	return madeUpID.ReplaceAllString(example, "$$ID")
}

func TestEachHelpHasAnExampleThatRuns(t *testing.T) {
	t.Parallel()
	s, tried := newServed(t), 0
	var visit func(name string)
	visit = func(name string) {
		help := s.Run(strings.Fields(name + " --help")...).Stdout
		if name != "" {
			tried++
			t.Run(name, func(t *testing.T) { runHelpsExample(t, s, name, firstExample(t, name, help)) })
		}
		_, commands, _ := strings.Cut(help, "COMMANDS:\n")
		for _, listed := range regexp.MustCompile(`(?m)^ +([a-z][a-z-]+)  `).FindAllStringSubmatch(commands, -1) {
			visit(strings.TrimSpace(name + " " + listed[1]))
		}
	}
	visit("")
	assert.Greater(t, tried, 55)
}

func runHelpsExample(t *testing.T, s served, name, example string) {
	lab := manualsLab(t)
	setUp := "berth register --file servers.json; cp september.jsonl outputs/_resources/allocations.jsonl"
	example = strings.ReplaceAll(example, "https://berth.lab.example:8470", s.url)
	switch strings.Fields(name)[0] {
	case "serve":
		assert.NotEmpty(t, lab.Serve(strings.Fields(example)[2:]...).Token)
		return
	case "token":
		lab, setUp = s.Lab, ""
	case "login":
		lab, setUp = s.home("student"), "exec <<<"+s.token
	case "join":
		lab, setUp = s.machine("ab").Lab, "exec <<<"+s.newToken("--server", "atlas")
	}
	got := lab.Shell("bash", strings.Join([]string{"set -eo pipefail", setUp, supposed[name], example}, "\n"))
	assert.Zero(t, got.Exit, "%s\n%s", example, got.Stderr)
}
