//go:build unix

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A logbook is a sweep's folder. It has a log for each line, and the keys of those that have completed.
type logbook struct {
	folder    string
	journal   *os.File
	completed map[string]bool
}

// openLogbook forgets what has completed, unless the sweep resumes.
func openLogbook(folder string, resumes bool) (*logbook, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, fmt.Errorf("%w; name another folder with --logs", err)
	}
	journal, err := openAlone(filepath.Join(folder, "completed"))
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another sweep is using %s; wait for it, or name another folder with --logs", folder)
	}
	if err != nil {
		return nil, err
	}
	b := &logbook{folder, journal, map[string]bool{}}
	if !resumes {
		return b, journal.Truncate(0)
	}
	keys, err := io.ReadAll(io.LimitReader(journal, 16*maxSweepBytes))
	for key := range strings.FieldsSeq(string(keys)) {
		b.completed[key] = true
	}
	return b, err
}

// openAlone fails with EWOULDBLOCK while any process has the file open from an earlier call.
// On a file system without locks it only opens.
func openAlone(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, cmp.Or(f.Close(), err)
	}
	return f, nil
}

func (b *logbook) hasCompleted(l line) bool { return b.completed[l.key] }

// recordCompleted starts a new line first, in case a crash has cut the last one short.
func (b *logbook) recordCompleted(l line) error {
	_, err := b.journal.WriteString("\n" + l.key)
	return cmp.Or(err, b.journal.Sync())
}

func (b *logbook) pathOf(l line) string {
	return filepath.Join(b.folder, fmt.Sprintf("%03d-%s.log", l.number, l.key))
}

// openLog refuses a line that has outlived an earlier sweep, since that still has its log open.
func (b *logbook) openLog(l line) (*os.File, error) {
	log, err := openAlone(b.pathOf(l))
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = errors.New("it still runs from an earlier sweep; wait for it, or stop it")
	}
	return log, err
}
