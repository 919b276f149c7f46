package disk

import (
	"io/fs"
	"os"
)

// Adopt has nothing to do: a new file inherits its folder's access list.
func Adopt(*os.File, fs.FileInfo, fs.FileMode) {}
