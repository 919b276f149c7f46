// Package placement holds the requests and results of the operations that decide where work runs.
// Package core declares those operations.
package placement
