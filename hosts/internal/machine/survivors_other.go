//go:build !linux

package machine

import "os"

// Marked only calls start. Here nothing can mark a process.
func Marked(_ string, start func() error) error { return start() }

// Survivors cannot look here, so it finds none.
func Survivors(work []Work) []int { return make([]int, len(work)) }

func ancestors() []int { return []int{os.Getpid(), os.Getppid()} }
