package inventory

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
)

// Ref is a reference, <scheme>:<scope>/<path>[#<fragment>], and where it stands.
type Ref struct {
	Ref      string `json:"ref"`
	Scheme   string `json:"scheme"`
	Scope    string `json:"scope"`
	Path     string `json:"path"`
	Fragment string `json:"fragment,omitempty"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

func parseRef(s string) (r Ref, ok bool) {
	r.Ref = s
	r.Scheme, s, _ = strings.Cut(s, ":")
	s, r.Fragment, ok = strings.Cut(s, "#")
	r.Scope, r.Path, _ = strings.Cut(s, "/")
	badSegment := slices.ContainsFunc(strings.Split(r.Path, "/"), func(part string) bool {
		return part == "" || part == "." || part == ".."
	})
	badByte := strings.ContainsFunc(r.Ref, func(c rune) bool { return c <= ' ' || c == '\\' || c == 0x7f })
	hasScheme := r.Scheme == "reef" || r.Scheme == "secret"
	hasSoundFragment := ok == (r.Fragment != "") && !strings.Contains(r.Fragment, "#")
	return r, hasScheme && shape.IsName(r.Scope) && !badSegment && !badByte && hasSoundFragment
}

// Refs is every well-formed reference, but for those of a record that holds a secret.
func (p *Portfolio) Refs() []Ref {
	refs := []Ref{}
	for _, d := range p.documents {
		locator := text.NewLocator(d.source)
		for _, entry := range slices.Concat(d.root.Get("operational_refs").Elements(),
			d.root.Get("credential_handles").Elements()) {
			if ref, ok := parseRef(entry.Get("ref").Str()); ok && d.secrets == nil {
				ref.File = d.path
				ref.Line, _ = locator.Locate(entry.Get("ref").Offset)
				refs = append(refs, ref)
			}
		}
	}
	return refs
}
