package conformance

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// Adapter is a program as an engine: it reads a call on each line of stdin, and answers on a line of stdout.
type Adapter struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	answers *bufio.Scanner
	// broken is why no more calls are made. An answer that came late would be taken for the next call's.
	broken error
}

const adapterTimeout = 30 * time.Second

// StartAdapter starts the program.
func StartAdapter(cmd *exec.Cmd) (*Adapter, error) {
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	a := &Adapter{cmd: cmd, stdin: stdin, answers: bufio.NewScanner(stdout)}
	a.answers.Buffer(nil, 64<<20)
	cmd.Stderr = os.Stderr
	return a, cmd.Start()
}

// Call implements core.Engine, for one caller at a time.
func (a *Adapter) Call(ctx context.Context, call []byte) ([]byte, error) {
	if a.broken != nil {
		return nil, a.broken
	}
	ctx, cancel := context.WithTimeout(ctx, adapterTimeout)
	defer cancel()
	answered := make(chan bool, 1)
	go func() {
		_, err := fmt.Fprintf(a.stdin, "%s\n", call)
		answered <- err == nil && a.answers.Scan()
	}()
	select {
	case ok := <-answered:
		if ok {
			return a.answers.Bytes(), nil
		}
		a.broken = errors.New("the adapter ended without answering")
	case <-ctx.Done():
		a.broken = fmt.Errorf("the adapter gave no answer within %s; it must flush each line", adapterTimeout)
	}
	return nil, a.broken
}

// Close ends the program.
func (a *Adapter) Close() {
	_ = a.stdin.Close()
	kill := time.AfterFunc(time.Second, func() { _ = a.cmd.Process.Kill() })
	_ = a.cmd.Wait()
	kill.Stop()
}
