package core

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Version is that of the call interface. It changes only with a change that would break a host.
const Version = 1

// maxCallBytes is the size of the largest call.
const maxCallBytes = 64 << 20

// Why a call is refused before any operation sees it.
const (
	CodeVersion   reason.Code = "unsupported_version"
	CodeUnknownOp reason.Code = "unknown_op"
	CodeNoLedger  reason.Code = "no_ledger"
)

type call[Request any] struct {
	Version int     `json:"version"`
	Op      string  `json:"op"`
	World   World   `json:"world,omitzero"`
	Request Request `json:"request"`
}

type answer[Result any] struct {
	OK     bool   `json:"ok"`
	Result Result `json:"result,omitempty"`
	Effects
	Reasons []reason.Reason `json:"reasons,omitempty"`
}

// Call is the whole engine as one function. The call is JSON, which a NUL byte and ledger bytes for "fold" may
// follow; the answer is JSON. docs/embedding.md describes both.
func Call(input []byte) []byte {
	d, err := dispatch(input)
	var output []byte
	if err == nil {
		output, err = encode(answer[json.RawMessage]{OK: true, Result: d.Result, Effects: d.Effects})
	}
	if err != nil {
		output, _ = encode(answer[json.RawMessage]{Reasons: reason.Of(err)})
	}
	return output
}

func dispatch(input []byte) (none Decision[json.RawMessage], err error) {
	if len(input) > maxCallBytes {
		return none, reason.Refuse(reason.TooLarge,
			"the call is larger than %d MiB; feed a ledger in chunks", maxCallBytes>>20)
	}
	head, attachment, _ := bytes.Cut(input, []byte{0})
	doc, err := ParseJSON(head)
	if err != nil {
		return none, err
	}
	if version, _ := doc.Get("version").Int(); version != Version {
		return none, reason.Refuse(CodeVersion, `this engine speaks version %d; give "version": %[1]d`, Version)
	}
	var c call[JSON]
	if err := jsondoc.Decode(doc, &c); err != nil {
		return none, sensitive.RedactRefusal(err)
	}
	c.World.attachment = attachment
	var names []string
	for _, op := range Operations() {
		if op.Name == c.Op {
			return op.decide(c.World, c.Request)
		}
		names = append(names, op.Name)
	}
	return none, reason.Refuse(CodeUnknownOp, "there is no operation %.40q%s", Redact(c.Op), suggest.Hint(c.Op, names))
}

// Engine is anything that answers calls: this package, a WASM module, another process.
// Its error is a failure of the engine; a refusal is an answer.
type Engine interface {
	Call(ctx context.Context, input []byte) ([]byte, error)
}

// Native is this package as an Engine.
type Native struct{}

// Call implements Engine.
func (Native) Call(_ context.Context, input []byte) ([]byte, error) { return Call(input), nil }

// On is Decide on any engine.
func (op Op[Request, Result]) On(ctx context.Context, e Engine, w World, req Request) (d Decision[Result], err error) {
	if _, native := e.(Native); native {
		return op.Decide(w, req)
	}
	input, err := encode(call[Request]{Version, op.Name, w, req})
	if err != nil {
		return d, err
	}
	if w.attachment != nil {
		input = append(append(input, 0), w.attachment...)
	}
	output, err := e.Call(ctx, input)
	if err != nil {
		return d, err
	}
	var a answer[Result]
	if err := json.Unmarshal(output, &a); err != nil {
		return d, fmt.Errorf("the engine's answer cannot be read: %w", err)
	}
	if !a.OK {
		return d, reason.Refusal(a.Reasons)
	}
	return unlessUnfinished(Decision[Result]{a.Result, a.Effects}, nil)
}

// Feed is Fold on any engine. The bytes travel beside the JSON, not escaped within it.
func Feed(ctx context.Context, e Engine, state ledger.State, data []byte) (ledger.State, error) {
	d, err := Fold.On(ctx, e, World{attachment: data}, FoldRequest{State: state})
	return d.Result, err
}
