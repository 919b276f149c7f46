// Package sensitive finds secrets and endpoints in text.
package sensitive

// Class is what a match is.
type Class uint8

// The two things that must not be inline.
const (
	Secret Class = iota + 1
	Endpoint
)

// Match is one secret or endpoint. It never holds the matched text.
type Match struct {
	Class Class
	// What names the kind for a message, with its article: "an AWS access key".
	What string
	// Start and End are byte offsets in the scanned text.
	Start, End int
}
