package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/disk"
)

// input reads a file, or stdin for "-", and tells when a regular file was last modified. It stops just past the limit.
func (in *invocation) input(path string, limit int) (data []byte, modified float64, err error) {
	if err := in.Misused(); err != nil {
		return nil, 0, err
	}
	f := os.Stdin
	if path != "-" {
		f, err = os.Open(path)
		if err != nil {
			return nil, 0, unreadable(path, err)
		}
		defer f.Close() //nolint:errcheck // it was only read
	} else if view.IsTerminal(f) {
		in.Note("reading from the terminal; end with Ctrl-D")
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		modified = ledger.Seconds(info.ModTime())
	}
	data, err = disk.ReadAll(f, limit)
	if err != nil {
		return nil, 0, unreadable(path, err)
	}
	if len(data) > limit {
		return nil, 0, reason.Refuse(reason.TooLarge,
			"the input is larger than %d MiB, the limit for this command; check that %s is the right file",
			limit>>20, path)
	}
	return data, modified, nil
}

// optionalInput reads the file that a flag names. It is empty only if the flag is not given.
func (in *invocation) optionalInput(flag string, limit int) ([]byte, error) {
	if !in.IsSet(flag) {
		return nil, nil
	}
	data, _, err := in.input(in.String(flag), limit)
	if err == nil && len(data) == 0 {
		err = reason.Refuse(reason.InvalidField, "the file of --%s, %s, is empty", flag, in.String(flag))
	}
	return data, err
}

func unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return reason.Refuse(reason.InvalidField, "cannot read %s: %s", path, err)
}
