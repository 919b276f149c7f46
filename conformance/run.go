package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Report is how an engine did.
type Report struct {
	OK       bool      `json:"ok"`
	Passed   int       `json:"passed"`
	Failed   int       `json:"failed"`
	Failures []Failure `json:"failures"`
}

// Failure is the first step of a case that went wrong.
type Failure struct {
	Case        string   `json:"case"`
	Step        int      `json:"step"`
	Op          string   `json:"op"`
	Differences []string `json:"differences"`
}

// Run holds an engine to the cases.
func Run(ctx context.Context, engine core.Engine, cases []Case) Report {
	r := Report{Failures: []Failure{}}
	for _, c := range cases {
		if failure := c.run(ctx, engine, Step.compare); failure != nil {
			r.Failures = append(r.Failures, *failure)
		}
	}
	r.Failed = len(r.Failures)
	r.Passed = len(cases) - r.Failed
	r.OK = r.Failed == 0 && len(cases) > 0
	return r
}

// Play takes a case's steps without judging the answers, to put an engine through sequences that no case has.
func Play(ctx context.Context, engine core.Engine, c Case) error {
	if failure := c.run(ctx, engine, func(Step, answer) []string { return nil }); failure != nil {
		return errors.New(failure.Differences[0])
	}
	return nil
}

func (c Case) run(ctx context.Context, engine core.Engine, judge func(Step, answer) []string) *Failure {
	var ledger []byte
	for _, piece := range c.Ledger {
		var text string
		if json.Unmarshal(piece, &text) != nil {
			text = string(encode(piece)) + "\n"
		}
		ledger = append(ledger, text...)
	}
	for _, chunk := range append([]int{1 << 20}, c.Chunks...) {
		h := &host{ctx: ctx, engine: engine, chunk: chunk, ledger: slices.Clone(ledger), world: object{}}
		h.use = map[string]blob.Bytes{}
		maps.Copy(h.world, c.World)
		for i, step := range c.Steps {
			h.world["nonce"] = encode(fmt.Sprintf("%012x", i+1))
			maps.Copy(h.world, step.World)
			a, err := h.take(step)
			differences := []string{fmt.Sprint(err)}
			if err == nil {
				differences = judge(step, a)
			}
			if differences != nil {
				return &Failure{c.Description, i + 1, step.Op, differences}
			}
		}
	}
	return nil
}

// A host keeps a store in memory, and does with each answer what docs/embedding.md asks of any host.
type host struct {
	ctx    context.Context
	engine core.Engine
	chunk  int
	world  object
	ledger []byte
	use    map[string]blob.Bytes
}

type answer struct {
	OK       *bool           `json:"ok"`
	Result   json.RawMessage `json:"result"`
	Reasons  []reason.Reason `json:"reasons"`
	Warnings []reason.Reason `json:"warnings"`
	Writes   *core.Writes    `json:"writes"`
	Replay   json.RawMessage `json:"replay"`
	Inquiry  json.RawMessage `json:"inquiry"`
	Recall   *placement.Days `json:"recall"`
}

func (h *host) send(call []byte) (a answer, err error) {
	output, err := h.engine.Call(h.ctx, call)
	isMalformed := err == nil && (json.Unmarshal(output, &a) != nil || a.OK == nil)
	if isMalformed {
		err = fmt.Errorf("the answer is not one of berth's: %.200q", output)
	}
	return a, err
}

func (h *host) call(op string, world object, request json.RawMessage) (answer, error) {
	return h.send(encode(object{
		"version": encode(core.Version), "op": encode(op), "world": encode(world), "request": request,
	}))
}

func (h *host) fold(state json.RawMessage) (json.RawMessage, error) {
	chunks := slices.Collect(slices.Chunk(h.ledger, h.chunk))
	if chunks == nil {
		chunks = [][]byte{nil} // an empty ledger is the fold of no bytes
	}
	for _, chunk := range chunks {
		a, err := h.call("fold", nil, encode(object{"state": state, "data": encode(blob.Bytes(chunk))}))
		if err != nil || !*a.OK {
			return nil, fmt.Errorf("the ledger was not folded: %w", cmp.Or(err, error(reason.Refusal(a.Reasons))))
		}
		state = a.Result
	}
	return state, nil
}

func (h *host) take(step Step) (a answer, err error) {
	if step.Call != "" {
		return h.send([]byte(step.Call))
	}
	ask := func(from json.RawMessage) (answer, error) {
		h.world["ledger"], err = h.fold(from)
		if err != nil {
			return answer{}, err
		}
		a, err := h.call(step.Op, h.world, step.Request)
		if _, recalled := h.world["use"]; a.Recall != nil && !recalled {
			h.world["use"] = encode(h.useOn(*a.Recall))
			return h.call(step.Op, h.world, step.Request)
		}
		return a, err
	}
	delete(h.world, "use")
	a, err = ask(nil)
	if a.Replay != nil {
		a, err = ask(a.Replay)
	}
	if a.Writes != nil {
		h.write(*a.Writes)
	}
	return a, err
}

func (h *host) useOn(days placement.Days) map[string]blob.Bytes {
	files := maps.Clone(h.use)
	maps.DeleteFunc(files, func(name string, _ blob.Bytes) bool {
		day, _, _ := strings.Cut(name, "/")
		return day < days.First || day > days.Last
	})
	return files
}

func (h *host) write(w core.Writes) {
	if w.Servers != nil {
		h.world["servers"] = encode(w.Servers)
	}
	if w.Queue != nil {
		h.world["queue"] = encode(w.Queue)
	}
	if w.Manifest != nil {
		h.world["manifest"] = encode(w.Manifest)
		delete(h.world, "ledger_lost")
	}
	if w.Policy != nil {
		h.world["policy"] = encode(w.Policy)
	}
	if w.Notices != nil {
		h.world["notices"] = encode(w.Notices)
	}
	if w.Past != nil {
		h.world["past"] = encode(w.Past)
	}
	for name, lines := range w.Use {
		h.use[name] = append(h.use[name], lines...)
	}
	snapshots := object{}
	_ = json.Unmarshal(h.world["snapshots"], &snapshots) // there may be none yet
	for server, content := range w.Snapshots {
		snapshots[server] = encode(content)
		if len(content) == 0 {
			delete(snapshots, server)
		}
		h.world["snapshots"] = encode(snapshots)
	}
	for _, d := range slices.Backward(w.Drop) {
		if d.Offset >= 0 && d.Length >= 0 && d.Offset+d.Length <= int64(len(h.ledger)) {
			h.ledger = slices.Delete(h.ledger, int(d.Offset), int(d.Offset+d.Length))
		}
	}
	if w.CutTail {
		h.ledger = h.ledger[:bytes.LastIndexByte(h.ledger, '\n')+1]
	}
	h.ledger = append(h.ledger, w.Append...)
}
