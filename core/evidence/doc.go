// Package evidence is what a host looks at to learn whether work has ended: run files, Slurm's accounts, and
// processes. The core says what to look at, the host fills that in, and the core judges it.
package evidence
