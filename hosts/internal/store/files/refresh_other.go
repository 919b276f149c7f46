//go:build unix && !linux

package files

import "os"

// refresh has no call to make here.
func refresh(*os.File) error { return nil }
