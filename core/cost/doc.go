// Package cost holds the requests and results of the operations that join the ledger to the inventory: who used
// which GPUs, and what that cost. Package core declares those operations.
package cost
