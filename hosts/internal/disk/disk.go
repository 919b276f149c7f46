// Package disk makes files durable and keeps them usable by a group.
package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// Disk is the calls that can lose data, so that a test can fail each in turn.
type Disk interface {
	Write(f *os.File, p []byte) (int, error)
	Sync(f *os.File) error
	Rename(from, to string) error
	Truncate(f *os.File, size int64) error
}

// Real is the operating system's Disk.
type Real struct{}

// Write implements Disk.
func (Real) Write(f *os.File, p []byte) (int, error) { return f.Write(p) }

// Sync implements Disk.
func (Real) Sync(f *os.File) error { return f.Sync() }

// Rename implements Disk.
func (Real) Rename(from, to string) error { return os.Rename(from, to) }

// Truncate implements Disk. Windows cannot shorten a file through a handle that appends.
func (Real) Truncate(f *os.File, size int64) error {
	if runtime.GOOS == "windows" {
		return os.Truncate(f.Name(), size)
	}
	return f.Truncate(size)
}

type writer struct {
	d Disk
	f *os.File
}

func (w writer) Write(p []byte) (int, error) { return w.d.Write(w.f, p) }

// Copy writes all of r to the file.
func Copy(d Disk, f *os.File, r io.Reader) (int64, error) { return io.Copy(writer{d, f}, r) }

// TemporaryPrefix starts the name of whatever is not yet in its place.
const TemporaryPrefix = ".tmp-"

// Stage writes a temporary file in a folder, with the permissions that path has or should have.
// The caller renames it or removes it.
func Stage(d Disk, folder, path string, content io.Reader, sync bool) (temporary string, err error) {
	temporary = filepath.Join(folder, TemporaryPrefix+rand.Text())
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	if old, err := os.Stat(path); err == nil {
		Adopt(f, old, old.Mode().Perm())
	}
	Share(f)
	_, err = Copy(d, f, content)
	if err == nil && sync {
		err = d.Sync(f)
	}
	err = errors.Join(err, f.Close())
	if err != nil {
		_ = os.Remove(temporary)
	}
	return temporary, err
}

// Replace puts new content at path, durably and at once, by way of a staging folder on the same file system.
// If it fails after the rename, done is true.
func Replace(d Disk, staging, path string, content io.Reader) (done bool, err error) {
	temporary, err := Stage(d, staging, path, content, true)
	if err != nil {
		return false, err
	}
	if err := d.Rename(temporary, path); err != nil {
		_ = os.Remove(temporary)
		return false, err
	}
	return true, SyncFolder(d, filepath.Dir(path))
}

// SyncFolder makes the names in a folder durable. Windows has no such call, and needs none.
func SyncFolder(d Disk, path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(f), f.Close())
}

// MakeFolder creates a folder and those above it, each durable and as shared as its parent.
func MakeFolder(d Disk, path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeFolder(d, filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if f, err := os.Open(path); err == nil {
		Share(f)
		_ = f.Close()
	}
	return SyncFolder(d, filepath.Dir(path))
}

// MakeScratchFolder creates a folder that need not outlive a crash, and that whoever can write to its parent
// can clear away. It returns the time that the file system gave it.
func MakeScratchFolder(path string) (made time.Time, err error) {
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return made, err
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return made, err
	}
	f, err := os.Open(path)
	if err != nil {
		return made, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	Adopt(f, parent, parent.Mode()&(fs.ModePerm|fs.ModeSetgid))
	info, err := f.Stat()
	if err != nil {
		return made, err
	}
	return info.ModTime(), nil
}

// MakeScratchFile creates an empty file that whoever can write to its folder can touch.
func MakeScratchFile(path string) error {
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	Adopt(f, folder, folder.Mode().Perm()&0o666)
	return f.Close()
}

// Share gives a new file the group and the access of a folder that a group can write to, whatever the umask.
// A sticky folder that all can write to, such as /tmp, is no one's shared store.
func Share(f *os.File) {
	folder, err := os.Stat(filepath.Dir(f.Name()))
	if err != nil || folder.Mode()&0o020 == 0 || folder.Mode()&(fs.ModeSticky|0o002) == fs.ModeSticky|0o002 {
		return
	}
	if own, err := f.Stat(); err == nil && own.IsDir() {
		Adopt(f, folder, own.Mode().Perm()|folder.Mode().Perm()|fs.ModeSetgid)
	} else if err == nil {
		Adopt(f, folder, own.Mode().Perm()|folder.Mode().Perm()&0o666)
	}
}

// ReadAll reads one byte more than the limit at most, so that an endless input ends, and the core can tell that it
// is too large.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, int64(limit)+1))
}

// ReadFile is ReadAll for a regular file. A pipe in its place could block for ever.
func ReadFile(path string, limit int) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size() <= int64(limit) {
		return os.ReadFile(path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := ReadAll(f, limit)
	return data, errors.Join(err, f.Close())
}

// ReadPrivate is ReadFile for a secret. It refuses a file that other accounts could read or write.
func ReadPrivate(path string, limit int) ([]byte, error) {
	info, err := os.Stat(path)
	if err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return nil, fmt.Errorf("%s is open to other accounts; delete it, or mend that with `chmod 600`", path)
	}
	return ReadFile(path, limit)
}

// WriteAs puts content at a path, at once, in a file that never has more than some permissions.
func WriteAs(path string, content []byte, permissions fs.FileMode) error {
	draft, err := os.CreateTemp(filepath.Dir(path), TemporaryPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // it is gone already, unless this has failed
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(permissions), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
