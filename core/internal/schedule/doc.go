// Package schedule decides who gets which GPUs.
//
// A request is read into a Demand. The Timeline has, for each GPU, the holds that keep others from it: allocations,
// reservations, strays, and cards that are faulty or out of service. A Planner adds the holds of those who wait
// ahead, and answers the one question: its Plan is the GPUs that a demand would get, or every reason why not.
// Recommending, booking, waiting, reserving and the simulator all ask it.
package schedule
