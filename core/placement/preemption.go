package placement

// CheckInRequest is how the wrapper of preemptible work asks whether to stop it. It repeats that every few seconds.
type CheckInRequest struct {
	Allocs []string `json:"allocs"`
	Grace  float64  `json:"grace,omitempty" jsonschema:"Seconds within which the caller would have the work stopped"`
}

// MaxGrace is the longest that work may take to give way, in seconds.
const MaxGrace = 600

// CheckedIn is the work to stop. The store counts on that from now on.
type CheckedIn struct {
	Stops []Stop `json:"stops"`
}

// A Stop is an allocation whose work must give way.
type Stop struct {
	AllocID string `json:"alloc_id"`
	// By is the user who needs its GPUs.
	By string `json:"by"`
}
