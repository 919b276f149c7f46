// Package placement decides where work runs: the registry, snapshots, ranking, booking and evidence.
package placement

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Caller is who asks, and when.
type Caller struct {
	// Now is Unix seconds.
	Now  float64 `json:"now,omitempty"`
	User string  `json:"user,omitempty"`
	// Nonce is at least 12 random hex digits, from which a new id is made.
	Nonce string `json:"nonce,omitempty"`
	// Restricted callers touch only their own allocations, and never the registry or the queue's order.
	Restricted bool `json:"restricted,omitempty"`
	// OneMachine tells that the store is a folder of the caller's machine, whose "local" servers are that machine.
	OneMachine bool `json:"one_machine,omitempty"`
}

// Documents are the files of a store other than its ledger. One that does not exist is empty.
type Documents struct {
	Servers blob.Bytes `json:"servers,omitempty"`
	// Snapshots are by server name.
	Snapshots map[string]blob.Bytes `json:"snapshots,omitempty"`
	Queue     blob.Bytes            `json:"queue,omitempty"`
}

// Site is one decision in the making: what it reads, and what it has to say and write.
type Site struct {
	Warnings []reason.Reason
	// Entries are to be appended, and Changed holds the documents to replace.
	Entries []ledger.Entry
	Changed Documents

	caller  Caller
	stored  Documents
	ledger  ledger.State
	servers []Server
	open    []ledger.Allocation
	openOn  map[string][]ledger.Allocation
}

// Open reads the registry and the open allocations of a settled ledger.
func Open(caller Caller, stored Documents, state ledger.State) (*Site, error) {
	servers, err := ReadRegistry(stored.Servers)
	s := &Site{caller: caller, stored: stored, ledger: state, servers: servers, open: state.Allocations(), openOn: map[string][]ledger.Allocation{}}
	for _, a := range s.open {
		s.openOn[a.Server] = append(s.openOn[a.Server], a)
	}
	return s, err
}

// Servers is the registry, in registration order.
func (s *Site) Servers() []Server { return s.servers }

func (s *Site) warn(code reason.Code, format string, args ...any) {
	s.Warnings = append(s.Warnings, reason.New(code, format, args...))
}

func (s *Site) append(f ledger.Fields) ledger.Entry {
	f.T = s.caller.Now
	entry := ledger.NewEntry(f)
	s.Entries = append(s.Entries, entry)
	return entry
}

// document lays a value out as the Python tool lays out its files.
func document(v *jsondoc.Value) []byte {
	return append(jsondoc.Style{Indent: "  ", SortKeys: true, ASCII: true}.Append(nil, v), '\n')
}

// faults gathers everything that is wrong with a request.
type faults []reason.Reason

func (f *faults) add(code reason.Code, field, format string, args ...any) {
	if len(*f) < 50 {
		*f = append(*f, reason.New(code, format, args...).At("/"+field))
	}
}

// maxText is the length of the longest name or reason in a request, which keeps an entry far below ledger.MaxLine.
const maxText = 8192

func (f *faults) text(field, value string) {
	if len(value) > maxText {
		f.add(reason.TooLarge, field, "%s is longer than %d bytes; shorten it", field, maxText)
	}
}

func (f *faults) required(field, value string) {
	if f.text(field, value); strings.TrimSpace(value) == "" {
		f.add(reason.MissingField, field, "%s is required", field)
	}
}

func (f *faults) amount(field string, value float64) {
	if !(value >= 0 && value < 1e11) {
		f.add(reason.InvalidField, field, "%s must be a number from 0 to 1e11", field)
	}
}

// some lists the first few names.
func some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func figure(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// tenths rounds as Python's round(f, 1) does: to the even digit, on the exact binary value.
func tenths(f float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', 1, 64), 64)
	return rounded
}

func duration(seconds float64) string {
	switch seconds = math.Abs(seconds); {
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%.0f h", seconds/3600)
	}
	return fmt.Sprintf("%.0f days", seconds/86400)
}

func gpus(n int) string {
	if n == 1 {
		return "1 GPU"
	}
	return strconv.Itoa(n) + " GPUs"
}

func describe(a ledger.Allocation) string {
	return a.ID + " (" + strings.Join(slices.DeleteFunc([]string{a.User, a.Pkg}, func(s string) bool { return s == "" }), ", ") + ")"
}

func describeAll(open []ledger.Allocation) string {
	names := make([]string, len(open))
	for i, a := range open[:min(len(open), 8)] {
		names[i] = describe(a)
	}
	return some(names)
}
