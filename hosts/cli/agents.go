package cli

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/skill"
)

func skillCommand() *cli.Command {
	return &cli.Command{
		Name:        "skill",
		Usage:       "print or install the skill that teaches a coding agent to use berth",
		ArgsUsage:   "[FILE]",
		Description: "berth skill\nberth skill references/worked-example.md\nberth skill --install .claude/skills",
		Flags: []cli.Flag{
			option.String("install", "write research-resource/ into the skills folder `DIR`"),
			option.Bool("force", "replace installed files that differ"),
		},
		Action: action(func(in *invocation) error {
			if in.IsSet("install") {
				return installSkill(in)
			}
			content, err := skill.Files.ReadFile(path.Join(skill.Name, cmp.Or(in.Args().First(), "SKILL.md")))
			if err != nil {
				return option.Misuse("the skill's files are SKILL.md, references/registry-schema.md and " +
					"references/worked-example.md; to install them give --install DIR")
			}
			return emit(string(content))
		}),
	}
}

func installSkill(in *invocation) error {
	dir, err := filepath.Abs(in.String("install"))
	if err != nil {
		return err
	}
	var files []inventory.File
	err = fs.WalkDir(skill.Files, skill.Name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := skill.Files.ReadFile(name)
		target := filepath.Join(dir, name)
		if old, missing := os.ReadFile(target); missing == nil && !bytes.Equal(old, content) && !in.Bool("force") {
			return reason.Refuse(reason.InvalidField, "%s exists and differs; give --force to replace it", target)
		}
		files = append(files, inventory.File{Path: target, Content: content})
		return err
	})
	if err != nil {
		return err
	}
	return in.save(dir, files...)
}

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "serve the operations to an agent, over MCP on stdin and stdout",
		Description: "It runs berthd, which comes with berth.\nberth mcp --tools jobs",
		Flags: []cli.Flag{
			option.String("tools", "the `SET` to offer: jobs, for only what running jobs needs, or all (default: all)"),
			option.Bool("allow-register", "also offer register, disable and enable"),
		},
		Action: action(func(in *invocation) error { return becomeBerthd(in, "mcp") }),
	}
}
