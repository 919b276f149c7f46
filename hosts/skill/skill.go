// Package skill is the research-resource skill, which teaches a coding agent to use berth.
package skill

import "embed"

// Name is the skill's, and that of its folder in Files.
const Name = "research-resource"

// Files is SKILL.md and its references.
//
//go:embed research-resource
var Files embed.FS
