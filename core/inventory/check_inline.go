package inventory

import (
	"crypto/sha256"
	"fmt"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/shell"
)

const secretHint = `treat it as leaked and rotate it; keep the new one in OpenBao, and add {"name": …, ` +
	`"ref": "secret:<scope>/<path>"} to credential_handles`

// A waiver of a secret has the digest of the value, so that it lapses when that changes. One of an endpoint has none.
type waiver struct{ pointer, digest string }

func waiverIn(entry *jsondoc.Value) waiver {
	return waiver{entry.Get("pointer").Str(), entry.Get("digest").Str()}
}

// waiverOf is the one that would waive what was found, if anything can.
func (d *document) waiverOf(f sensitive.Found) (w waiver, canBeWaived bool) {
	if f.Class == sensitive.Endpoint {
		return waiver{pointer: f.Pointer}, true
	}
	digest := sha256.Sum256([]byte(d.idField().Str() + "\x00" + f.Pointer + "\x00" + f.Text))
	return waiver{f.Pointer, fmt.Sprintf("sha256:%x", digest[:16])}, !f.IsCertain
}

func (d *document) checkInline() {
	entries, isUsed := d.root.Key("waivers").Each(), map[waiver]bool{}
	for _, entry := range entries {
		isUsed[waiverIn(entry.Value)] = false
	}
	sensitive.Walk(d.root.Value, func(f sensitive.Found) {
		w, canBeWaived := d.waiverOf(f)
		if _, isWaived := isUsed[w]; isWaived && canBeWaived {
			isUsed[w] = true
		} else {
			d.reportInline(f, canBeWaived)
		}
	})
	for _, entry := range entries {
		if w := waiverIn(entry.Value); w.pointer != "" && !isUsed[w] && !d.isPrecaution(w) {
			d.Fault(entry, CodeUnusedWaiver, "waives nothing").
				Hint = "remove it; a waiver of a secret lapses when the value changes, and a provider's key has none"
		}
	}
}

// isPrecaution reports whether a waiver is of what looks like an address, though the detector lets it pass.
// Another release may judge it otherwise, and one record must pass --strict under both.
func (d *document) isPrecaution(w waiver) bool {
	return w.digest == "" && sensitive.HasFourPartNumber(d.root.Find(w.pointer).Str())
}

func (d *document) reportInline(f sensitive.Found, canBeWaived bool) {
	at := shape.Place(f.Pointer, f.Offset)
	waive := "run `" + shell.Line("berth", "inventory", "waive", d.id(), "--pointer", f.Pointer) + " --reason TEXT`"
	if f.Class == sensitive.Endpoint {
		d.Fault(at, CodeInlineEndpoint, "holds %s", f.What).
			Hint = `move it to the reef that operates this, and write "reef:<reef>/` + d.id() +
			`.yaml#endpoint" in operational_refs; if it is no endpoint, ` + waive
		return
	}
	if d.secrets == nil {
		d.secrets = map[int]bool{}
	}
	d.secrets[f.Offset] = true
	fault := d.Fault(at, CodeInlineSecret, "holds %s", f.What)
	fault.Hint = secretHint
	if canBeWaived {
		fault.Hint += "; if it is no secret, " + waive
	}
}

func (d *document) checkWaivers() {
	for _, w := range d.List(d.root.Key("waivers")) {
		if d.Object(w, "pointer", "reason", "digest") {
			d.Require(w, "pointer", "reason")
			d.Text(w.Key("pointer"))
			d.Text(w.Key("reason"))
			d.Text(w.Key("digest"))
		}
	}
}

// redacted is the tree without its secrets, for the commands that show a record.
func (d *document) redacted() *jsondoc.Value {
	if d.secrets == nil {
		return d.root.Value
	}
	var redact func(v *jsondoc.Value) *jsondoc.Value
	redact = func(v *jsondoc.Value) *jsondoc.Value {
		if d.secrets[v.Offset] {
			return jsondoc.Str("[redacted]")
		}
		clean := &jsondoc.Value{Kind: v.Kind, Text: v.Text}
		for _, item := range v.Items {
			clean.Items = append(clean.Items, redact(item))
		}
		for _, m := range v.Members {
			clean.Members = append(clean.Members, jsondoc.Member{Key: sensitive.Redact(m.Key), Value: redact(m.Value)})
		}
		return clean
	}
	return redact(d.root.Value)
}
