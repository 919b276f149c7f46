package placement

// Notice is what a webhook is sent.
type Notice struct {
	// ID stays the same for as long as the cause lasts.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// User is whom it concerns, or "" for whoever runs the lab.
	User string `json:"user"`
	// Text is a sentence in which a chat finds no mention, link or markup.
	Text string `json:"text"`
}

// Causes is all that is worth telling at one time.
type Causes struct {
	AsOf    float64  `json:"as_of"`
	Notices []Notice `json:"notices"`
	// Unjudged are the starts of the ids whose causes cannot be seen now, and so may last.
	Unjudged []string `json:"unjudged"`
}

// Settlement tells what became of some claimed notices, by their ids.
type Settlement struct {
	Sent   []string `json:"sent,omitempty"`
	Unsent []string `json:"unsent,omitempty" jsonschema:"These may be claimed again at once"`
}

// NoticesRequest asks what is worth telling. A host sends notices in three steps: it asks for their causes,
// claims those that are yet to be sent, and settles each once it has tried it.
type NoticesRequest struct {
	Observed
}

// Claimed is the notices that the caller is to send, within a minute.
type Claimed struct {
	Notices []Notice `json:"notices"`
}
