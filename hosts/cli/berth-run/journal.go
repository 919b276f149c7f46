//go:build unix

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/berth/berth/hosts/internal/disk"
)

// A sweepJournal is a sweep's folder. It has a log for each line, the keys of those that have completed, and where each
// was last started. Nothing in it is overwritten: what a new run replaces is kept under a number.
type sweepJournal struct {
	folder          string
	journal, starts *os.File
	completed       map[string]bool
	// lastStarts are those of earlier runs, by key.
	lastStarts map[string]start
	// startsOver is set until the first line of a sweep that does not resume has its GPUs.
	startsOver bool
}

// A start is the allocation that a line was given, and the machine that it ran on.
type start struct{ allocID, host string }

// maxJournalBytes is room for many runs of the largest sweep.
const maxJournalBytes = 16 * maxSweepBytes

func openJournal(folder string, resumes bool) (*sweepJournal, error) {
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
	j := &sweepJournal{folder: folder, journal: journal, completed: map[string]bool{}, startsOver: !resumes}
	if resumes {
		keys, err := disk.ReadAll(journal, maxJournalBytes)
		if err != nil {
			return nil, err
		}
		for key := range strings.FieldsSeq(string(keys)) {
			j.completed[key] = true
		}
	}
	return j, j.readStarts()
}

func (j *sweepJournal) readStarts() (err error) {
	j.starts, err = os.OpenFile(filepath.Join(j.folder, "started"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	records, err := disk.ReadAll(j.starts, maxJournalBytes)
	j.lastStarts = map[string]start{}
	for record := range strings.Lines(string(records)) {
		if words := strings.Fields(record); len(words) == 3 {
			j.lastStarts[words[0]] = start{words[1], words[2]}
		}
	}
	return err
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

func (j *sweepJournal) hasCompleted(l line) bool { return j.completed[l.key] }

// recordCompleted starts a new line first, in case a crash has cut the last one short.
func (j *sweepJournal) recordCompleted(l line) error {
	_, err := j.journal.WriteString("\n" + l.key)
	return cmp.Or(err, j.journal.Sync())
}

func (j *sweepJournal) pathOf(l line) string {
	return filepath.Join(j.folder, fmt.Sprintf("%03d-%s.log", l.number, l.key))
}

// isLogInUse reports whether a line has outlived an earlier sweep, and still has its log open.
func (j *sweepJournal) isLogInUse(l line) bool {
	log, err := os.Open(j.pathOf(l))
	if err != nil {
		return false
	}
	defer log.Close() //nolint:errcheck // it was only asked
	return errors.Is(syscall.Flock(int(log.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// begin is for a line that has its GPUs. It records that, and returns a new log.
func (j *sweepJournal) begin(l line, where start) (*os.File, error) {
	if j.startsOver {
		if err := j.forgetCompleted(); err != nil {
			return nil, err
		}
		j.startsOver = false
	}
	if _, err := fmt.Fprintf(j.starts, "\n%s %s %s", l.key, where.allocID, where.host); err != nil {
		return nil, err
	}
	path := j.pathOf(l)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := os.Rename(path, unusedName(path)); err != nil {
			return nil, err
		}
	}
	return openAlone(path)
}

// forgetCompleted copies the journal aside, since the sweep's lock is on the file itself.
func (j *sweepJournal) forgetCompleted() error {
	keys, err := disk.ReadAll(j.journal, maxJournalBytes)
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
