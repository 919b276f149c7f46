// Package machine looks at the machine that berth runs on. It runs only the read-only queries that the core names.
package machine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
)

// User is the name that the ledger records.
func User() string {
	if name := os.Getenv("BERTH_USER"); name != "" {
		return name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "uid-"+strconv.Itoa(os.Getuid()))
}

// Named is this machine by its names alone.
func Named() placement.Machine {
	hostname, _ := os.Hostname()
	return placement.Machine{Here: os.Getenv("BERTH_HERE"), Hostname: hostname}
}

// This is Named, with the addresses. Loopback is left out: a server registered at one is at the end of a tunnel.
func This() *placement.Machine {
	m := Named()
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if ip, ok := address.(*net.IPNet); ok && ip.IP.IsGlobalUnicast() {
			m.Addresses = append(m.Addresses, ip.IP.String())
		}
	}
	return &m
}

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
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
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

// Capture runs the first of the commands that is installed and works.
func Capture(ctx context.Context, server string, commands []capture.Command) ([]byte, error) {
	var first error
	var tried []string
	for _, c := range commands {
		output, err := run(ctx, c)
		// With one GPU lost, nvidia-smi fails yet lists the others.
		if _, unread := capture.Parse(output); err == nil || unread == nil {
			return output, nil
		}
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
			return nil, err
		}
		if !errors.Is(err, exec.ErrNotFound) {
			first = cmp.Or(first, err)
		}
		tried = append(tried, c.Program)
	}
	if first != nil {
		return nil, first
	}
	return nil, fmt.Errorf("found no %s on PATH; run `berth snapshot --server %s --print-command`, "+
		"run that line where the GPUs are, and give its output to --from",
		strings.Join(slices.Compact(tried), " or "), server)
}
