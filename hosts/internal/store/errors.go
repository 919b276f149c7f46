package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// ErrAgain is Commit's answer when the view was of a store that did not exist.
// Now it does, and the caller starts again.
var ErrAgain = errors.New("the store was created, and must be read again")

// Unsure wraps the error of a write that may have happened. After any other error nothing was written.
func Unsure(err error) error {
	if err == nil || IsUnsure(err) {
		return err
	}
	return unsure{err}
}

// IsUnsure reports whether the write may have happened.
func IsUnsure(err error) bool { return errors.As(err, &unsure{}) }

type unsure struct{ error }

func (u unsure) Unwrap() error { return u.error }

// Unavailable wraps an error that time alone may mend, such as a held lock or a server that is restarting.
func Unavailable(err error) error {
	if err == nil {
		return nil
	}
	return unavailable{err}
}

// IsUnavailable reports whether the same request could succeed later.
func IsUnavailable(err error) bool { return errors.As(err, &unavailable{}) }

type unavailable struct{ error }

func (u unavailable) Unwrap() error { return u.error }

// Locked is the error of a writer that has waited in vain for the store's lock. It names the holder, if it can.
func Locked(s Store, waited time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	holder := s.Holder(ctx)
	if holder == "" {
		holder = "another process"
	}
	return AsLocked(fmt.Errorf("waited %s for the lock on %s, which is held by %s; "+
		"resume or end that process, or wait longer with --lock-timeout",
		waited.Round(100*time.Millisecond), s.Place(), holder))
}

// AsLocked marks an error as one of Locked, for a client that has heard of it from a server.
func AsLocked(err error) error { return Unavailable(locked{err}) }

// IsLocked reports whether the store was there, and only its lock was held.
func IsLocked(err error) bool { return errors.As(err, &locked{}) }

type locked struct{ error }

// Denied wraps the error of a store that has turned the caller's credentials down.
func Denied(err error) error { return denied{err} }

// IsDenied reports whether the caller may not use the store, so that trying again is of no use.
func IsDenied(err error) bool { return errors.As(err, &denied{}) || errors.Is(err, fs.ErrPermission) }

type denied struct{ error }

func (d denied) Unwrap() error { return d.error }
