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
	// IDs are those of the notices that a digest stands for.
	IDs []string `json:"ids,omitempty"`
}

// Covers are the ids to settle once it has been posted.
func (n Notice) Covers() []string {
	if n.IDs != nil {
		return n.IDs
	}
	return []string{n.ID}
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
	Sent       []string `json:"sent,omitempty"`
	Unsent     []string `json:"unsent,omitempty" jsonschema:"These may be claimed again in the next pass"`
	Refused    []string `json:"refused,omitempty" jsonschema:"The receiver found fault with these, so they go last, and alone"`
	RetryAfter float64  `json:"retry_after,omitempty" jsonschema:"Seconds for which the receiver has asked to be left alone"`
}

// NoticesRequest asks what is worth telling. A host sends notices in three steps: it asks for their causes,
// claims those that are yet to be sent, and settles each once it has tried it.
type NoticesRequest struct {
	Observed
}

// Claimed is the one post that the caller is to make, within half a minute, if any.
type Claimed struct {
	Notices []Notice `json:"notices"`
	// Wait is set if there is one to make, but only after so many seconds.
	Wait float64 `json:"wait,omitempty"`
}
