// Package sandbox runs the core in a child process, for the calls whose input is mostly a client's.
//
// Such a client chooses the counts that a decision multiplies, and no list of limits in the core could be known
// to cover them all. Here a call's memory and time are bounded by its size, whatever it does. One that passes either
// bound ends the child, and the next call gets a new one.
package sandbox

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/berth/berth/core/reason"
)

// What a call may use. Reading JSON of tiny values takes about 60 times its size.
const (
	baseMemory, memoryPerByte, maxMemory = 96 << 20, 128, 2 << 30
	baseTime, timePerMiB                 = 5 * time.Second, 2 * time.Second
	baseAnswer, answerPerByte, maxAnswer = 16 << 20, 32, 128 << 20
)

func memoryFor(call int) int { return min(maxMemory, baseMemory+memoryPerByte*call) }

func timeFor(call int) time.Duration { return baseTime + timePerMiB*time.Duration(call)/(1<<20) }

func answerFor(call int) int { return min(maxAnswer, baseAnswer+answerPerByte*call) }

// Engine is a core.Engine. It takes one call at a time.
type Engine struct {
	program string
	// idle holds the child between calls, or nil if none is running.
	idle chan *child
}

// Command is the one under which a program calls Serve.
const Command = "engine-sandbox"

// New starts nothing yet.
func New(program string) *Engine {
	e := &Engine{program: program, idle: make(chan *child, 1)}
	e.idle <- nil
	return e
}

// Close ends the child, once no call is using it.
func (e *Engine) Close() {
	if c := <-e.idle; c != nil {
		c.end()
	}
	e.idle <- nil
}

// Call implements core.Engine. Its error is a refusal if the call passed a bound.
func (e *Engine) Call(ctx context.Context, input []byte) (output []byte, err error) {
	var c *child
	select {
	case c = <-e.idle:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { e.idle <- c }()
	if c == nil {
		c, err = start(e.program)
		if err != nil {
			return nil, fmt.Errorf("the engine's process cannot be started: %w", err)
		}
	}

	limited, cancel := context.WithTimeout(ctx, timeFor(len(input)))
	defer cancel()
	process := c.cmd.Process
	spare := context.AfterFunc(limited, func() { _ = process.Kill() })
	output, err = c.exchange(input)
	if spare() && err == nil {
		return output, nil
	}
	status := c.end()
	c = nil
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil || status == exitOverMemory || errors.Is(err, errLongFrame):
		return nil, reason.Refuse(reason.TooLarge,
			"a call of this size may use %d MiB and %s, and answer with %d MiB, and this one needs more; "+
				"split it, or run the engine on your own machine",
			memoryFor(len(input))>>20, timeFor(len(input)).Round(time.Second), answerFor(len(input))>>20)
	}
	return nil, fmt.Errorf("the engine's process ended with status %d: %w", status, err)
}

type child struct {
	cmd     *exec.Cmd
	calls   io.Writer
	answers io.Reader
}

func start(program string) (*child, error) {
	cmd := exec.Command(program, Command)
	cmd.Args[0], cmd.Env = "berth", []string{} // it needs no setting, and must see no secret
	calls, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &child{cmd, calls, bufio.NewReader(answers)}, nil
}

func (c *child) exchange(call []byte) ([]byte, error) {
	if err := writeFrame(c.calls, call); err != nil {
		return nil, err
	}
	return readFrame(c.answers, answerFor(len(call)))
}

// end returns the child's exit status.
func (c *child) end() int {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
	return c.cmd.ProcessState.ExitCode()
}

var errLongFrame = errors.New("the message is too long")

// A frame is a length of four bytes, and that many bytes.
func writeFrame(w io.Writer, data []byte) error {
	if err := binary.Write(w, binary.BigEndian, uint32(len(data))); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

func readFrame(r io.Reader, limit int) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if int(length) > limit {
		return nil, errLongFrame
	}
	data := make([]byte, length)
	_, err := io.ReadFull(r, data)
	return data, err
}
