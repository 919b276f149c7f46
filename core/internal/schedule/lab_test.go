package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

const now, hour = 1_800_000_000.0, 3600.0

// A testLab is a store, written as briefly as a table needs.
type testLab struct {
	// servers are like "a:4", for a server a with four GPUs, or else JSON.
	servers []string
	policy  string
	entries []ledger.Entry
	// seen has a letter for each GPU of a server: i for idle, b for busy, and f for faulty.
	seen    map[string]string
	waiters []*Waiter
}

func serversFile(servers []string) []byte {
	entries := slices.Clone(servers)
	for i, s := range servers {
		if name, count, isShort := strings.Cut(s, ":"); isShort && s[0] != '{' {
			entries[i] = fmt.Sprintf(`{"name": %q, "kind": "ssh", "gpus": [{"type": "t", "count": %s, "mem_gb": 80}]}`,
				name, count)
		}
	}
	return []byte("[" + strings.Join(entries, ",") + "]")
}

func (l testLab) timeline(t *testing.T) *Timeline {
	t.Helper()
	sources := cluster.Sources{Registry: serversFile(l.servers), Snapshots: map[string]blob.Bytes{}}
	for _, e := range l.entries {
		sources.Ledger = sources.Ledger.Feed(e.Line())
	}
	require.Empty(t, sources.Ledger.Damage)
	for server, letters := range l.seen {
		s := placement.Snapshot{Server: server, T: now - 1}
		for i, letter := range letters {
			s.GPUs = append(s.GPUs, placement.Reading{Index: i, Free: new(letter == 'i')})
			if letter == 'f' {
				s.GPUs[i].Fault = "it has fallen off the bus"
			}
		}
		sources.Snapshots[server], _ = snapshot.Encode(s)
	}
	lab, err := new(cluster.Cache).Open(sources)
	require.NoError(t, err)
	rules, err := ReadRules([]byte(l.policy))
	require.NoError(t, err)
	return NewTimeline(lab, sources.Ledger, rules, now)
}

func (l testLab) plan(t *testing.T, d *Demand) *Plan {
	t.Helper()
	return l.timeline(t).Behind(l.waiters).Plan(d)
}

// held is an allocation of some GPUs, such as "0,1", that should end in some hours. With 0 its end is unknown.
func held(server, ids string, hours float64) ledger.Entry {
	e := ledger.Allocate{Header: ledger.Header{AllocID: "a-" + server + ids, User: "holder"}}
	e.Server, e.Pkg, e.GPUIDs = server, "p", strings.Split(ids, ",")
	e.GPUCount = len(e.GPUIDs)
	if hours != 0 {
		e.ExpectedEnd = now + hours*hour
	}
	return ledger.NewEntry(e, now-10*hour)
}

func heldByCount(server string, count int) ledger.Entry {
	e := ledger.Allocate{Header: ledger.Header{AllocID: "a-count"}}
	e.Server, e.GPUCount = server, count
	return ledger.NewEntry(e, now-10*hour)
}

func reservation(server, ids string, from, to float64) ledger.Entry {
	id := fmt.Sprint("r-", server, ids, "@", from)
	e := ledger.Reserve{Header: ledger.Header{AllocID: id, User: "reserver"}}
	e.ReservationID, e.Server, e.GPUIDs = id, server, strings.Split(ids, ",")
	e.StartsAt, e.ExpectedEnd = now+from*hour, now+to*hour
	return ledger.NewEntry(e, now-10*hour)
}

func wants(count int, hours float64, ids ...string) *Demand {
	d := ParseDemand(new(field.Faults), placement.Requirement{Pkg: "p", GPUCount: &count, For: hours * hour}, ids)
	d.User = "me"
	return d
}

func waiting(user string, count int, hours float64) *Waiter {
	w := wants(count, hours).asWaiter(Ticket{user, user})
	w.Since = now - 60
	return NewWaiter(w)
}

// outcome is the GPUs of a plan, as "a:0,1", or else the codes of its reasons.
func outcome(p *Plan) string {
	var words []string
	for _, part := range p.Parts {
		words = append(words, part.Name+":"+strings.Join(part.Offer().GPUIDs, ","))
	}
	if p.Fits() {
		return strings.Join(words, " ")
	}
	for _, v := range p.Verdicts() {
		for _, why := range v.Reasons() {
			words = appendNew(words, string(why.Code))
		}
	}
	return strings.Join(words, " ")
}
