package placement

// ReserveRequest sets GPUs aside for a time to come. It requires pkg, exp and for.
type ReserveRequest struct {
	Requirement
	At        string   `json:"at" jsonschema:"RFC 3339, or next for the earliest free time"`
	Server    string   `json:"server,omitempty" jsonschema:"Without it, the one that is free soonest"`
	GPUIDs    []string `json:"gpu_ids,omitempty" jsonschema:"Exactly these GPUs of the server"`
	Reason    string   `json:"reason,omitempty"`
	RequestID string   `json:"request_id,omitempty" jsonschema:"A repeat with the same id returns the same reservation"`
	With      []string `json:"with,omitempty" jsonschema:"Other users who may draw on it"`
	ForUser   string   `json:"for_user,omitempty" jsonschema:"For an admin: reserve in this user's name"`
}

// UnreserveRequest gives a reservation up.
type UnreserveRequest struct {
	Reservation string `json:"reservation_id"`
	Force       bool   `json:"force,omitempty" jsonschema:"Give up another user's; needs a reason"`
	Reason      string `json:"reason,omitempty"`
}

// CalendarRequest asks what is booked for the coming days.
type CalendarRequest struct {
	Days   int    `json:"days,omitempty" jsonschema:"The default is 14"`
	Server string `json:"server,omitempty"`
	Mine   bool   `json:"mine,omitempty" jsonschema:"Only the caller's"`
	ICS    bool   `json:"ics,omitempty" jsonschema:"Also give it as an iCalendar file"`
}

// Calendar is the open allocations and the reservations between two times, by their starts.
type Calendar struct {
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Events []Event `json:"events"`
	// Later is how many reservations begin after that.
	Later int    `json:"later"`
	ICS   string `json:"ics,omitempty"`
}

// Event is an open allocation, or a reservation. It has the id of one or the other.
type Event struct {
	AllocID       string   `json:"alloc_id,omitempty"`
	ReservationID string   `json:"reservation_id,omitempty"`
	GroupID       string   `json:"group_id,omitempty"`
	Server        string   `json:"server"`
	GPUCount      int      `json:"gpu_count"`
	GPUIDs        []string `json:"gpu_ids" ts:"string[] | null"`
	ShareGB       float64  `json:"share_gb,omitempty"`
	User          string   `json:"user"`
	Pkg           string   `json:"pkg"`
	Exp           string   `json:"exp_id"`
	StartsAt      float64  `json:"starts_at"`
	// ExpectedEnd is 0 for an allocation that has none.
	ExpectedEnd float64 `json:"expected_end,omitempty"`
	// ClaimBy is when a reservation lapses unless something draws on it. Once something has, that is its end.
	ClaimBy float64 `json:"claim_by,omitempty"`
	// With are the other users who may draw on it.
	With []string `json:"with,omitempty"`
	// AtRisk is why it may not get its GPUs, in words.
	AtRisk []string `json:"at_risk,omitempty"`
	// InTheWay are the allocations on a reservation's GPUs that are not expected to have ended by its start,
	// and Unusable are those of its GPUs that are out of service.
	InTheWay []Holder `json:"in_the_way,omitempty"`
	Unusable []string `json:"unusable,omitempty"`
	// Strays are those of its GPUs on which work that no one has booked was last seen.
	Strays []string `json:"strays,omitempty"`
	// Sequence is higher for each later state of the event. A calendar takes a change only with a higher one.
	Sequence int `json:"-"`
}
