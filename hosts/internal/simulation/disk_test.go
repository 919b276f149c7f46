package simulation

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
)

// A simulatedDisk lets real files stand for the page cache, and keeps account of what a power cut would leave.
type simulatedDisk struct {
	outputs, folder, ledger string

	mu sync.Mutex
	// synced is each file's content at its last sync.
	synced map[string][]byte
	// versions is what a power cut could leave under a name that files are renamed to. Nil is no file.
	versions map[string][][]byte
	// ledgerNamed is set once the folder has been synced with the ledger in it.
	ledgerNamed bool
}

func newDisk(outputs string) *simulatedDisk {
	folder := filepath.Join(outputs, "_resources")
	return &simulatedDisk{
		outputs: outputs, folder: folder, ledger: filepath.Join(folder, "allocations.jsonl"),
		synced: map[string][]byte{}, versions: map[string][][]byte{},
	}
}

// content is empty, and not nil, for a file that cannot be read.
func content(path string) []byte {
	data, _ := os.ReadFile(path)
	return append([]byte{}, data...)
}

func (d *simulatedDisk) sync(f *os.File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if f.Name() != d.folder {
		d.synced[f.Name()] = content(f.Name())
		return
	}
	d.ledgerNamed = true
	for name := range d.versions {
		d.versions[name] = d.outcomes(name)
	}
}

// outcomes is what a file could hold after a power cut, if its name is durable.
func (d *simulatedDisk) outcomes(path string) [][]byte {
	if synced, ok := d.synced[path]; ok {
		return [][]byte{synced}
	}
	whole := content(path)
	return [][]byte{whole, whole[:len(whole)/2], {}}
}

func (d *simulatedDisk) rename(from, to string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := os.Rename(from, to); err != nil {
		return err
	}
	delete(d.synced, to)
	if synced, ok := d.synced[from]; ok {
		d.synced[to] = synced
		delete(d.synced, from)
	}
	if d.versions[to] == nil {
		d.versions[to] = [][]byte{nil}
	}
	d.versions[to] = append(d.versions[to], d.outcomes(to)...)
	return nil
}

func (d *simulatedDisk) losePower(r *rand.Rand) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	choice := r.Uint32()
	for name, versions := range d.versions {
		left := versions[int(choice)%len(versions)]
		if left == nil {
			delete(d.versions, name)
			delete(d.synced, name)
			err = errors.Join(err, os.Remove(name))
		} else if len(versions) > 1 {
			d.versions[name], d.synced[name] = [][]byte{left}, left
			err = errors.Join(err, os.WriteFile(name, left, 0o644))
		}
	}

	// Of the bytes that were appended and not synced, none are left, or any number.
	left, now := d.synced[d.ledger], content(d.ledger)
	if bytes.HasPrefix(now, left) && r.IntN(2) == 0 {
		left = now[:len(left)+r.IntN(len(now)-len(left)+1)]
	}
	if !d.ledgerNamed {
		left = nil
	}
	d.synced[d.ledger] = left
	return errors.Join(err, os.WriteFile(d.ledger, left, 0o644))
}
