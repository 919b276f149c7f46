// Package health judges evidence: is this allocation over, and what needs attention?
package health
