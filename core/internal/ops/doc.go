// Package ops has the rule of each operation. A rule reads its request, calls down into schedule, health, billing and
// cluster, and leaves its warnings and writes on the Draft.
package ops
