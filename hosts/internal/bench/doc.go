// Package bench measures berth against its targets. Each figure is a ratio within one run; docs/benchmarks.md has them.
package bench
