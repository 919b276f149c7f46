package machine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
)

// queryTimeout bounds each query: a broken driver or a busy controller can hang one for good.
const queryTimeout = 20 * time.Second

// capped drops what passes the size of the largest capture, which the core then refuses.
type capped struct{ buffer bytes.Buffer }

func (c *capped) Write(p []byte) (int, error) {
	if c.buffer.Len() > capture.MaxBytes {
		return 0, errors.New("too much output")
	}
	return c.buffer.Write(p)
}

// run returns the output even of a query that failed. It runs nothing else, whatever a server or a module answers.
func run(ctx context.Context, c capture.Command) ([]byte, error) {
	if !c.IsQuery() {
		return nil, fmt.Errorf("%q is not one of berth's queries", c.Program)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var stdout, stderr capped
	cmd := exec.CommandContext(ctx, c.Program, c.Args...)
	cmd.Env = slices.DeleteFunc(append(os.Environ(), c.Env...), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(c.Unset, name)
	})
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	if _, err := StartCommand("", cmd); err != nil {
		return nil, err
	}
	// A process stuck in the driver outlives even SIGKILL, so it is not waited for.
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("%s gave no answer in time: %w", c.Program, ctx.Err())
	case err := <-ended:
		if err != nil {
			said, _, _ := strings.Cut(strings.TrimSpace(stderr.buffer.String()+stdout.buffer.String()), "\n")
			err = fmt.Errorf("%s failed (%w): %.200s", c.Program, err, core.Redact(said))
		}
		return stdout.buffer.Bytes(), err
	}
}

// StartCommand is Start for a command.
func StartCommand(allocID string, cmd *exec.Cmd) (Child, error) {
	return Start(allocID, func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	})
}

// runAll joins the outputs of some commands. It stops at one that fails, unless that is optional.
func runAll(ctx context.Context, commands []capture.Command) (joined []byte, err error) {
	for _, command := range commands {
		output, err := run(ctx, command)
		switch {
		case err == nil:
			joined = append(append(joined, output...), '\n')
		case !command.Optional:
			return output, err
		}
	}
	return joined, nil
}

// ErrNoTool is the error of a capture for which no program is installed.
var ErrNoTool = errors.New("on PATH")

// Capture gives a capture for each part of the queries that has one, and the error of the first that has none.
func Capture(ctx context.Context, server string, queries []capture.Query) (captures [][]byte, err error) {
	for len(queries) > 0 {
		end := slices.IndexFunc(queries, func(q capture.Query) bool { return q.Part != queries[0].Part })
		if end < 0 {
			end = len(queries)
		}
		output, failure := firstThatWorks(ctx, queries[:end])
		if failure == nil {
			captures = append(captures, output)
		}
		err, queries = cmp.Or(err, failure), queries[end:]
	}
	if errors.Is(err, ErrNoTool) && server != "" {
		err = fmt.Errorf("%w; run `berth snapshot --server %s --print-command`, "+
			"run that line where the GPUs are, and give its output to --from", err, server)
	}
	return captures, err
}

// firstThatWorks prefers output that can be read. Failing that it gives any, so that the core can say what is wrong.
func firstThatWorks(ctx context.Context, queries []capture.Query) ([]byte, error) {
	var unreadable []byte
	var failure error
	var tried []string
	for _, q := range queries {
		output, err := runAll(ctx, q.Commands)
		// With one GPU lost, nvidia-smi fails yet lists the others.
		if _, unread := capture.Parse(output); unread == nil {
			return output, nil
		}
		switch {
		case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
			return nil, err
		case err == nil && unreadable == nil:
			unreadable = output
		case !errors.Is(err, exec.ErrNotFound):
			failure = cmp.Or(failure, err)
		case len(q.Commands) > 0:
			tried = append(tried, q.Commands[0].Program)
		}
	}
	if unreadable != nil {
		return unreadable, nil
	}
	return nil, cmp.Or(failure, fmt.Errorf("found no %s %w", strings.Join(slices.Compact(tried), " or "), ErrNoTool))
}
