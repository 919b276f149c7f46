package schedule

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"unique"
)

// A Key is what makes two requests the same request. A repeat under one request id must have the same key,
// and so must a waiter that is to keep its place.
type Key struct {
	pkg, exp, reservation string
	minHours, seconds     float64
	gpus                  gpuKey
}

// A gpuKey is which GPUs a request could be given. Its lists are sorted and quoted.
type gpuKey struct {
	count              int
	gpuType, vendor    string
	minMemGB           float64
	tags, servers, ids string
	kind               bookingKind
}

// A bookingKind is how a request differs from one for whole GPUs of one server, to keep.
type bookingKind struct {
	shareGB     float64
	moreNodes   int
	preemptible bool
}

// Key is the demand's own.
func (d *Demand) Key() Key {
	quoted := func(list []string) string { return fmt.Sprintf("%q", slices.Sorted(slices.Values(list))) }
	return Key{
		pkg: d.Pkg, exp: d.Exp, reservation: d.ReservationID(), minHours: d.MinHours, seconds: d.For,
		gpus: gpuKey{
			count: d.Count, gpuType: strings.ToLower(d.GPUType), vendor: strings.ToLower(d.Vendor),
			minMemGB: d.MinMemGB, tags: quoted(d.Tags), servers: strings.Join(d.Servers, ","), ids: quoted(d.IDs),
			kind: bookingKind{d.ShareGB, max(0, d.Nodes-1), d.Preemptible},
		},
	}
}

// Digest stands for a key in the ledger, as request_hash, and so must never change for a key that can be stored.
// It leaves out the length, which the ledger has beside it.
func (k Key) Digest() string {
	h, g := fnv.New64a(), k.gpus
	fmt.Fprintf(h, "%q %q %d %q %g %g %s %q %s",
		k.pkg, k.exp, g.count, g.gpuType, g.minMemGB, k.minHours, g.tags, g.servers, g.ids)
	for _, optional := range []string{g.vendor, k.reservation} {
		if optional != "" {
			fmt.Fprintf(h, " %q", optional)
		}
	}
	if g.kind != (bookingKind{}) {
		fmt.Fprintf(h, " %g %d %t", g.kind.shareGB, g.kind.moreNodes, g.kind.preemptible)
	}
	return strconv.FormatUint(h.Sum64(), 16)
}

// A likeness is the same for demands that differ only in who asks, and for how long.
// Where the shorter of two such demands does not fit, the longer does not either.
type likeness struct {
	gpus      gpuKey
	hasLength bool
	// blindSpots are what its caller's own probe could not see.
	blindSpots string
}

func (d *Demand) likeness(k Key) unique.Handle[likeness] {
	l := likeness{gpus: k.gpus, hasLength: k.seconds > 0}
	if len(d.Hidden)+len(d.FailedProbes) > 0 {
		l.blindSpots = fmt.Sprintf("%q %q", d.Hidden, d.FailedProbes)
	}
	return unique.Make(l)
}

func (d *Demand) isNoLongerThan(other *Demand) bool {
	return d.For <= other.For && d.hours() <= other.hours()
}
