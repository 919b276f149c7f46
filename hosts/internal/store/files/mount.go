package files

// A mount is what a writer must know of the file system that holds the ledger.
type mount struct {
	// sharesLocks is set where the kernel's lock is known to reach every machine that can write.
	sharesLocks bool
	// knowsFilesByName is set for FUSE, which may not tell an open file from another that has taken its name.
	knowsFilesByName bool
}
