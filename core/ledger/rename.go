package ledger

// Rename says that what was recorded of one server until some time is of the server that now has another name.
type Rename struct {
	From  string  `json:"from"`
	To    string  `json:"to"`
	Until float64 `json:"until"`
}

// Renames are oldest first.
type Renames []Rename

// NameNow is that of the server which had a name at some time.
func (all Renames) NameNow(name string, t float64) string {
	for _, r := range all {
		if r.From == name && t <= r.Until {
			return r.To
		}
	}
	return name
}

// server is an allocation's, by its name now.
func (all Renames) server(b *booking) string {
	if len(all) == 0 {
		return b.text(keyServer)
	}
	// A rename moves an open allocation by a link.
	naming := &b.allocate
	for i := range b.links {
		if b.links[i].raw(keyServer) != "" {
			naming = &b.links[i]
		}
	}
	return all.NameNow(unquote(naming.raw(keyServer)), number(naming.raw(keyT)))
}
