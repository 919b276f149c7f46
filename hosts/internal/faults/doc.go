// Package faults tests berth while disks fail, writers are killed and clients race. BERTH_SOAK makes the runs long.
package faults
