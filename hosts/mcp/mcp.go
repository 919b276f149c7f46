// Package mcp offers berth's operations to agents, over the Model Context Protocol.
package mcp

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
)

const instructions = "berth records which GPUs are booked; it never launches work. " +
	"To run a command on this machine, use the program berth-run, which books and releases by itself; " +
	"with --detach it returns a job_id, which stop and `berth logs` take. For another machine, run berth-run there. " +
	"Otherwise recommend, allocate, launch, link, and release once the work is verified to be over. " +
	"Never invent a server. Unless told to act alone, present the candidates and let the user choose. " +
	"Before you finish, call status with mine set, and mend every problem that it lists."

// Config is what a server needs.
type Config struct {
	Service *service.Service
	Caller  service.Caller
	Version string
	// AllowRegister offers the tools that change the registry.
	AllowRegister bool
	// JobsOnly offers only those that running jobs needs, and only their commonest fields.
	JobsOnly bool
}

type server struct {
	Config
	sdk     *mcp.Server
	offered map[string]bool
}

// Serve answers on stdin and stdout until the client leaves.
func Serve(ctx context.Context, c Config) error {
	self := &mcp.Implementation{Name: "berth", Version: c.Version}
	s := &server{c, mcp.NewServer(self, &mcp.ServerOptions{Instructions: instructions}), map[string]bool{}}
	s.addTools()
	return s.sdk.Run(ctx, &mcp.StdioTransport{})
}

// offer adds a tool whose input or result differs from its operation's.
func offer[Input, Result any](
	s *server, op core.Info, call func(context.Context, Input) (service.Answer[Result], error), ownFields ...string,
) {
	op.Request = reflect.TypeFor[Input]()
	op.Result = reflect.TypeFor[Result]()
	addTool(s, op, call, ownFields...)
}

// addTool reads a tool's input by the core's strict rules. Its schema lacks the fields that the host fills in itself.
func addTool[Input, Result any](
	s *server, op core.Info, call func(context.Context, Input) (service.Answer[Result], error), ownFields ...string,
) {
	isWithheld := op.Access == core.Administers && !s.AllowRegister
	if s.JobsOnly {
		isWithheld = jobFields[op.Name] == nil
	}
	if s.offered[op.Name] || !op.Is(core.ForAgents) || isWithheld {
		return
	}
	s.offered[op.Name] = true
	tool := &mcp.Tool{
		Name: op.Name, Description: op.Summary + ".",
		InputSchema: inputSchema(op, ownFields), OutputSchema: outputSchema(op),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: op.Access == core.Reads, OpenWorldHint: new(false)},
	}
	if s.JobsOnly {
		keepOnly(tool.InputSchema.(*jsonschema.Schema), jobFields[op.Name])
		tool.OutputSchema = nil
	}
	if op.Access != core.Reads {
		tool.Annotations.DestructiveHint = new(op.Is(core.Destructive))
	}
	s.sdk.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		in, err := read[Input](req.Params.Arguments)
		var a service.Answer[Result]
		if err == nil {
			a, err = call(ctx, in)
		}
		if err != nil {
			return failure(err), nil
		}
		result, err := json.Marshal(a.Result)
		result = inert.JSON(result)
		out := &mcp.CallToolResult{
			StructuredContent: json.RawMessage(result), Content: []mcp.Content{&mcp.TextContent{Text: string(result)}},
		}
		for _, w := range a.Warnings {
			out.Content = append(out.Content, &mcp.TextContent{
				Text: "warning [" + string(w.Code) + "]: " + safe(w.String()),
			})
		}
		return out, err
	})
}

func read[Input any](arguments json.RawMessage) (none Input, err error) {
	if len(arguments) == 0 {
		return none, nil
	}
	doc, err := core.ParseJSON(arguments)
	if err != nil {
		return none, err
	}
	if doc, err = asRequest(doc); err != nil {
		return none, err
	}
	return core.Read[Input](doc)
}

func failure(err error) *mcp.CallToolResult {
	text := "FAILED: " + safe(err.Error())
	if refusal := reason.Of(err); refusal != nil {
		text = "REJECTED, and nothing changed:"
		for _, r := range refusal {
			text += "\n[" + string(r.Code) + "] " + safe(r.String())
		}
	} else if store.IsUnsure(err) {
		text += "; the write may have happened, so call status before trying again"
	}
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// safe is a message that is fit to show, whatever other users have called their work.
func safe(message string) string { return inert.Text(core.Redact(message)) }
