package http

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/berth/berth/hosts/wasm"
)

//go:embed dashboard
var dashboard embed.FS

// static is the dashboard at the root, and the validator page below /validator/.
type static struct{ dashboard fs.FS }

func staticFiles() static {
	files, _ := fs.Sub(dashboard, "dashboard")
	return static{files}
}

// serve reports whether the path is a file's.
func (s static) serve(w http.ResponseWriter, r *http.Request) bool {
	name := r.URL.Path[1:]
	if name == "" || name == "validator/" {
		name += "index.html"
	}
	content, err := fs.ReadFile(s.dashboard, name)
	if page, ok := strings.CutPrefix(name, "validator/"); ok {
		content, err = wasm.PageFile(page)
	}
	isOtherMethod := r.Method != http.MethodGet && r.Method != http.MethodHead
	if err != nil || isOtherMethod {
		return false
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, len(content), crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return true
}
