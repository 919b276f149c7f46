// Package simulation runs the whole service under faults, from a seed, on a simulated clock and disk.
//
// The service, the file store, the HTTP handler and its client are the real ones. Time is testing/synctest's.
// Every call to the disk or the network is a step, which takes a time that the seed decides, and at which the
// seed may inject a fault. No two steps share an instant, so a seed always gives the same run:
//
//	BERTH_SEED=17 go test -v -run 'TestSimulation$' ./hosts/internal/simulation
//
// A new feature joins as something that a client does (clients_test.go), and as a check (checks_test.go).
package simulation
