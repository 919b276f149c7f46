//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/berth/berth/hosts/internal/disk"
)

// A sweepJournal is a sweep's folder on this machine, which wrappers with the same home share. It has a log for each
// line, the keys of those that have completed here, and the id of the sweep that last ran here.
// Nothing in it is overwritten: what a new run replaces is kept under a number.
type sweepJournal struct {
	folder  string
	journal *os.File
	// last is the id of that sweep, or "".
	last string
}

// maxJournalBytes is room for many runs of the largest sweep.
const maxJournalBytes = 16 * maxSweepBytes

func openJournal(folder string) (*sweepJournal, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, fmt.Errorf("%w; name another folder with --logs", err)
	}
	journal, err := os.OpenFile(filepath.Join(folder, "completed"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	j := &sweepJournal{folder: folder, journal: journal}
	j.readLast()
	return j, err
}

func (j *sweepJournal) readLast() {
	id, _ := disk.ReadFile(filepath.Join(j.folder, "sweep"), 64)
	j.last = strings.TrimSpace(string(id))
}

// tryAlone keeps other sweeps from the folder, unless one is using it. On a file system without locks, none seems to.
func (j *sweepJournal) tryAlone() bool { return !isLocked(j.journal, syscall.LOCK_EX) }

// share keeps other sweeps from the folder, and lets in the wrappers that join this one.
func (j *sweepJournal) share(ctx context.Context) {
	for isLocked(j.journal, syscall.LOCK_SH) && pause(ctx, glanceEvery/10) {
		continue
	}
}

// isLocked takes a lock on a file, unless another process has one that stands in its way.
func isLocked(f *os.File, kind int) bool {
	return errors.Is(syscall.Flock(int(f.Fd()), kind|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// completed are the keys of the lines that have completed here.
func (j *sweepJournal) completed() (map[string]bool, error) {
	data, err := disk.ReadFile(j.journal.Name(), maxJournalBytes)
	keys := map[string]bool{}
	for key := range strings.FieldsSeq(string(data)) {
		keys[key] = true
	}
	return keys, err
}

// follow makes the journal that of a sweep, once that has got somewhere. Unless the sweep has gone on from the journal,
// what that has is put aside.
func (j *sweepJournal) follow(jobID string, hasGoneOn bool) error {
	if j.readLast(); j.last == jobID && jobID != "" {
		return nil
	}
	if !hasGoneOn {
		if err := j.forgetCompleted(); err != nil {
			return err
		}
	}
	_, err := disk.Replace(disk.Real{}, j.folder, filepath.Join(j.folder, "sweep"), strings.NewReader(jobID))
	return err
}

// newLog is readable by its owner alone. It stays locked for as long as the line has it open.
func (j *sweepJournal) newLog(l *line) (*os.File, error) {
	path := j.pathOf(l)
	if info, err := os.Stat(path); err == nil {
		if err := putAside(path, info); err != nil {
			return nil, err
		}
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err == nil {
		isLocked(log, syscall.LOCK_EX)
	}
	return log, err
}

func putAside(log string, info fs.FileInfo) error {
	if info.Size() == 0 {
		return os.Remove(log)
	}
	return os.Rename(log, unusedName(log))
}

// recordCompleted starts a new line first, in case a crash has cut the last one short.
func (j *sweepJournal) recordCompleted(l *line) error {
	_, err := j.journal.WriteString("\n" + l.key)
	return cmp.Or(err, j.journal.Sync())
}

func (j *sweepJournal) pathOf(l *line) string {
	return filepath.Join(j.folder, fmt.Sprintf("%03d-%s.log", l.number, l.key))
}

// isLogInUse reports whether a line has outlived an earlier sweep, and still has its log open.
func (j *sweepJournal) isLogInUse(l *line) bool {
	log, err := os.Open(j.pathOf(l))
	if err != nil {
		return false
	}
	defer log.Close() //nolint:errcheck // it was only asked
	return isLocked(log, syscall.LOCK_SH)
}

// forgetCompleted copies the journal aside, since the sweep's lock is on the file itself.
func (j *sweepJournal) forgetCompleted() error {
	keys, err := disk.ReadFile(j.journal.Name(), maxJournalBytes)
	if err != nil || len(keys) == 0 {
		return err
	}
	if _, err := disk.Replace(disk.Real{}, j.folder, unusedName(j.journal.Name()), bytes.NewReader(keys)); err != nil {
		return err
	}
	return j.journal.Truncate(0)
}

// unusedName is a path with the first of .1, .2 and so on after it that no file has.
func unusedName(path string) string {
	for n := 1; ; n++ {
		numbered := path + "." + strconv.Itoa(n)
		if _, err := os.Lstat(numbered); err != nil {
			return numbered
		}
	}
}
