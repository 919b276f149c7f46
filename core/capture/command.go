package capture

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/shell"
)

// Command is a read-only query whose output this package reads.
type Command struct {
	Program string   `json:"program"`
	Args    []string `json:"args"`
	// Env is added to the environment, and the variables in Unset are taken out of it.
	Env   []string `json:"env,omitempty"`
	Unset []string `json:"unset,omitempty"`
	// Optional is set for one that only adds to the output of another, which stands if this one fails.
	Optional bool `json:"optional,omitempty"`
}

// String is the command as a line for a shell.
func (c Command) String() string {
	var words []string
	if c.Unset != nil {
		words = append(words, "env")
	}
	for _, name := range c.Unset {
		words = append(words, "-u", name)
	}
	return shell.Line(slices.Concat(words, c.Env, []string{c.Program}, c.Args)...)
}

func command(line string) Command {
	words := strings.Fields(line)
	return Command{Program: words[0], Args: words[1:]}
}

func (c Command) with(args ...string) Command {
	c.Args = slices.Concat(c.Args, args)
	return c
}

func (c Command) optional() Command {
	c.Optional = true
	return c
}

// IsQuery reports whether the command is exactly one that this package gives.
func (c Command) IsQuery() bool {
	known := slices.Concat(fixedCommands(), c.candidates())
	return slices.ContainsFunc(known, func(k Command) bool { return k.String() == c.String() })
}

func fixedCommands() []Command {
	all := completions()
	everything := Wanted{Names: true, Slices: true}
	for _, q := range slices.Concat(Queries(NVIDIA, everything), Queries(NVIDIA, Wanted{}), Queries(AMD, everything),
		Queries("", everything)) {
		all = append(all, q.Commands...)
	}
	return all
}

// candidates are the commands that name jobs, a cluster or accounts, made with those that this one seems to name.
func (c Command) candidates() []Command {
	if len(c.Args) == 0 {
		return nil
	}
	cluster := ""
	if len(c.Args) > 1 && c.Args[0] == "-M" && isAccountName(c.Args[1]) {
		cluster = c.Args[1]
	}
	all := []Command{squeue(cluster), getent(c.Args[1:])}
	if jobs := c.Args[len(c.Args)-1]; strings.Trim(jobs, "0123456789_+,") == "" {
		all = append(all, sacct(cluster, jobs), plainSacct(jobs))
	}
	return all
}

// A Query is commands whose outputs, joined, are one capture.
type Query struct {
	Commands []Command `json:"commands"`
	// Part tells apart the queries of a server that takes several captures, since it has GPUs of two vendors.
	// Of each part, the first query that works is enough.
	Part int `json:"part,omitempty"`
}

// String is the query as a line for any login shell.
func (q Query) String() string {
	var needed, optional []string
	for _, c := range q.Commands {
		if c.Optional {
			optional = append(optional, c.String())
		} else {
			needed = append(needed, c.String())
		}
	}
	if optional != nil {
		needed = append(needed, shell.Line("sh", "-c", "exec 2>/dev/null; "+strings.Join(optional, "; ")+"; true"))
	}
	return strings.Join(needed, " && ")
}
