package disk

import (
	"io/fs"
	"os"
)

// adopt has nothing to do: a new file inherits its folder's access list.
func adopt(*os.File, fs.FileInfo, fs.FileMode) {}
