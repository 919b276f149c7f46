// Package connect opens what a place names, for the command line and the Go client alike.
package connect

import (
	"errors"
	"strings"
	"time"

	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/hosts/internal/store/postgres"
)

// IsDatabase reports whether a place is a PostgreSQL URL.
func IsDatabase(place string) bool {
	return strings.HasPrefix(place, "postgres://") || strings.HasPrefix(place, "postgresql://")
}

// Store opens a folder or a database. It touches neither yet.
func Store(place string, lockTimeout time.Duration) (store.Store, error) {
	if IsDatabase(place) {
		database, err := postgres.Open(place, lockTimeout)
		if err != nil {
			return nil, err
		}
		return database, nil
	}
	if strings.Contains(place, "://") || strings.Contains(place, "password=") {
		return nil, ErrNotAStore
	}
	folder := files.Open(place)
	folder.LockTimeout = lockTimeout
	return folder, nil
}

// ErrNotAStore does not quote the place, which may hold a password.
var ErrNotAStore = errors.New("a store is a folder or a postgres:// URL")
