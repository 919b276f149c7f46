package registry

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// maxTypeBytes bounds a text that status repeats for every GPU.
const maxTypeBytes = 200

// checkServer holds the same rules as schemas/server.schema.json, and those that a schema cannot state.
func checkServer(c *shape.Checker, server shape.At) {
	if !c.Object(server, "name", "kind", "status", "control", "gpus", "slurm", "env", "tags", "skill", "start_latency",
		"notes", "resource_id") {
		return
	}
	c.Require(server, "name", "kind")
	c.Name(server.Key("name"))
	c.OneOf(server.Key("kind"), placement.Local, placement.SSH, placement.Slurm)
	c.OneOf(server.Key("status"), placement.Active, placement.Disabled)
	if control := server.Key("control"); c.Is(control, jsondoc.Object) {
		if c.OneOf(control.Key("path"), "direct", "tmux") == "tmux" {
			c.Require(control, "tmux_session")
			c.Text(control.Key("tmux_session"))
		}
	}
	checkBlocks(c, server)
	checkSlurm(c, server.Key("slurm"))
	c.Is(server.Key("env"), jsondoc.Object)
	for _, tag := range c.List(server.Key("tags")) {
		c.Is(tag, jsondoc.String)
	}
	c.Is(server.Key("skill"), jsondoc.String)
	c.Is(server.Key("notes"), jsondoc.String)
	c.Name(server.Key("resource_id"))
	c.Whole(server.Key("start_latency"), 0, 1<<31-1)
}

func checkForSecrets(c *shape.Checker, server shape.At) {
	sensitive.Walk(server.Value, func(f sensitive.Found) {
		if f.Class == sensitive.Secret {
			c.Fault(shape.Place(server.Pointer()+f.Pointer, f.Offset), placement.CodeSecret,
				"holds %s; the registry is shared, so keep it in a secret store and write a secret: handle here",
				f.What)
		}
	})
}

// Secrets says where a stored entry holds one.
func (e *Entry) Secrets() (places []string) {
	var c shape.Checker
	checkForSecrets(&c, shape.Root(e.Stored))
	for _, f := range c.Faults {
		places = append(places, f.Message)
	}
	return places
}

// withoutNulls drops the fields that are null, which count as not given.
func withoutNulls(entry *jsondoc.Value) *jsondoc.Value {
	given := *entry
	given.Members = slices.DeleteFunc(slices.Clone(entry.Members), func(m jsondoc.Member) bool {
		return !m.Value.Given()
	})
	return &given
}

// storedFault is the first reason why register would refuse a stored entry, or "".
func storedFault(entry *jsondoc.Value) string {
	var c shape.Checker
	checkServer(&c, shape.Root(withoutNulls(entry)))
	for _, f := range c.Faults {
		if !isOldForm(entry, f.Pointer) {
			return f.Message
		}
	}
	return ""
}

// isOldForm reports whether a value that register refuses is one that the Python tool let in, and has
// one clear meaning: any name, a number for a tag or an account, or a partition given by its name alone.
func isOldForm(entry *jsondoc.Value, pointer string) bool {
	if pointer == "/name" {
		return entry.Get("name").Scalar() != ""
	}
	return pointer == "/slurm/account" ||
		strings.HasPrefix(pointer, "/tags/") ||
		strings.HasPrefix(pointer, "/slurm/partitions/")
}

// sameGPU is equal for two ids that a driver takes for one GPU, such as 1 and 01.
func sameGPU(id string) string { return strings.TrimLeft(strings.ToLower(id), "0") }

func checkBlocks(c *shape.Checker, server shape.At) {
	before := len(c.Faults)
	blocks := c.List(server.Key("gpus"))
	for _, block := range blocks {
		if !c.Is(block, jsondoc.Object) {
			continue
		}
		c.Require(block, "type", "count")
		if c.Text(block.Key("type")) && len(block.Get("type").Text) > maxTypeBytes {
			c.Fault(block.Key("type"), reason.TooLarge, "is longer than %d bytes; shorten it", maxTypeBytes)
		}
		c.Text(block.Key("gres").OrAbsent())
		c.Positive(block.Key("mem_gb").OrAbsent())
		count := c.Whole(block.Key("count"), 1, placement.MaxGPUs)
		for _, key := range []string{"ids", "uuids", "runtime_ids"} {
			checkNames(c, block.Key(key).OrAbsent(), count)
		}
		c.Whole(block.Key("per_node").OrAbsent(), 1, placement.MaxGPUs)
		for _, why := range c.Members(block.Key("out_of_service").OrAbsent()) {
			c.Is(why, jsondoc.String)
		}
	}
	if len(c.Faults) == before {
		checkIDs(c, server, blocks)
	}
}

// checkNames wants a list that names each of a block's GPUs.
func checkNames(c *shape.Checker, names shape.At, count int) {
	for _, id := range c.List(names) {
		isOddNumber := id.Is(jsondoc.Number) && strings.Trim(id.Text, "0123456789") != ""
		if !shape.IsGPUID(id.Scalar()) || isOddNumber {
			c.Fault(id, reason.InvalidField, "must be a GPU's index or UUID")
		}
	}
	if names.Is(jsondoc.Array) && count > 0 && len(names.Items) != count {
		c.Fault(names, reason.InvalidField, "lists %d ids, but count is %d", len(names.Items), count)
	}
}

func checkIDs(c *shape.Checker, server shape.At, blocks []shape.At) {
	s := EntryOf(server.Value)
	if s.Fault != "" {
		c.Fault(server.Key("gpus"), reason.TooLarge, "adds up to more than %d GPUs; split the server",
			placement.MaxGPUs)
		return
	}
	namesGPUs := func(b shape.At) bool {
		return b.Get("ids").Given() || b.Get("uuids").Given() || b.Get("out_of_service").Given()
	}
	if !slices.ContainsFunc(blocks, namesGPUs) {
		return
	}
	blockOf, ids, uuids := map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, g := range devicesOf(s.Server) {
		if _, again := blockOf[sameGPU(g.ID)]; again {
			c.Fault(blocks[g.Block], reason.InvalidField, "repeats the GPU id %q; give each block its own ids", g.ID)
			return
		}
		if g.UUID != "" && uuids[strings.ToLower(g.UUID)] {
			c.Fault(blocks[g.Block], reason.InvalidField, "repeats the UUID %q; list each card once", g.UUID)
			return
		}
		blockOf[sameGPU(g.ID)] = g.Block
		ids[g.ID], uuids[strings.ToLower(g.UUID)] = true, true
	}
	for i, block := range blocks {
		out := block.Key("out_of_service")
		isForeign := func(m jsondoc.Member) bool { return !ids[m.Key] || blockOf[sameGPU(m.Key)] != i }
		if slices.ContainsFunc(out.Fields(), isForeign) {
			c.Fault(out, reason.InvalidField, "names a GPU id that is not in this block")
		}
	}
}

func checkSlurm(c *shape.Checker, slurm shape.At) {
	if !c.Is(slurm, jsondoc.Object) {
		return
	}
	c.Is(slurm.Key("account").OrAbsent(), jsondoc.String)
	c.Is(slurm.Key("queues").OrAbsent(), jsondoc.Bool)
	c.Positive(slurm.Key("max_hours").OrAbsent())
	for _, partition := range c.Members(slurm.Key("partitions").OrAbsent()) {
		if c.Is(partition, jsondoc.Object) {
			c.Is(partition.Key("partition").OrAbsent(), jsondoc.String)
			c.Is(partition.Key("qos").OrAbsent(), jsondoc.String)
			c.Positive(partition.Key("max_hours").OrAbsent())
		}
	}
}
