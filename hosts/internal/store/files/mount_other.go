//go:build !linux

package files

import "os"

// mountOf cannot see mount options here. On macOS a mount with nolocks fails the lock itself.
func mountOf(*os.File) (mount, error) { return mount{sharesLocks: true}, nil }

func kernelHolder(string) string { return "" }
