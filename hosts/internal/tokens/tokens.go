// Package tokens keeps the bearer tokens of a server. Only their hashes are stored.
package tokens

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

// Roles are in the order of core.Access: each may do what the one before may.
var Roles = []string{"viewer", "user", "admin"}

// Machine is the role of one server's own probe. It reads, and makes the writes that are for machines.
const Machine = "machine"

// Grant is who a token stands for.
type Grant struct {
	ID   string `json:"id"`
	User string `json:"user"`
	Role string `json:"role"`
	// Server is set for a machine.
	Server  string `json:"server,omitempty"`
	Created string `json:"created,omitempty"`
}

// May reports whether the role allows an operation.
func (g Grant) May(access core.Access) bool {
	if g.Role == Machine {
		return g.Server != "" && access <= core.Books
	}
	return slices.Index(Roles, g.Role) >= int(access)
}

// MayCall reports whether the role allows an operation of the core.
func (g Grant) MayCall(op core.Info) bool {
	isMachinesOwn := g.Role == Machine && op.Is(core.ForMachines)
	return g.May(op.Access) || isMachinesOwn
}

// Token is what the core is told of it.
func (g Grant) Token() placement.Token {
	t := placement.Token{ID: g.ID}
	if created, err := time.Parse(time.RFC3339, g.Created); err == nil {
		t.Created = ledger.Seconds(created)
	}
	return t
}

type record struct {
	Grant
	SHA256 string `json:"sha256"`
}

// grant reads a machine's role, which is stored as "machine:SERVER". To release 0.1.0 that is a role with no rights,
// where a new field would make the whole file unreadable.
func (r record) grant() Grant {
	g := r.Grant
	g.Role, g.Server, _ = strings.Cut(g.Role, ":")
	return g
}

// A token has 130 random bits, so a plain hash of it cannot be searched.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func issue(user, role string) (token string, r record) {
	token = "berth_" + rand.Text()
	g := Grant{ID: "t-" + hash(token)[:8], User: user, Role: role, Created: time.Now().UTC().Format(time.RFC3339Nano)}
	return token, record{g, hash(token)}
}

// Keeper tells who a token stands for.
type Keeper interface {
	Find(token string) (Grant, bool, error)
}

// Single is one admin's token, for as long as the process lives.
func Single(user string) (string, Keeper) {
	token, r := issue(user, "admin")
	return token, single(r)
}

type single record

func (s single) Find(token string) (Grant, bool, error) { return s.Grant, hash(token) == s.SHA256, nil }

// File is a tokens file. A change to it holds from the next request on.
type File struct {
	Path string
	// Disk is the real one unless a test sets it.
	Disk disk.Disk

	mu     sync.Mutex
	seen   []byte
	byHash map[string]Grant
}

const maxFile = 4 << 20

func (f *File) parse(data []byte) ([]record, error) {
	doc, err := core.ParseJSON(data)
	var records []record
	if err == nil {
		records, err = core.Read[[]record](doc)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a tokens file: %s", f.Path, err.Error())
	}
	return records, nil
}

func (f *File) read() ([]record, error) {
	data, err := disk.ReadFile(f.Path, maxFile)
	if err != nil {
		return nil, err
	}
	return f.parse(data)
}

// Find implements Keeper. While the file cannot be read, no token is good.
func (f *File) Find(token string) (Grant, bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	data, err := disk.ReadFile(f.Path, maxFile)
	if err != nil {
		return Grant{}, false, err
	}
	if f.byHash == nil || !bytes.Equal(data, f.seen) {
		records, err := f.parse(data)
		if err != nil {
			return Grant{}, false, err
		}
		f.seen, f.byHash = data, map[string]Grant{}
		for _, r := range records {
			f.byHash[r.SHA256] = r.grant()
		}
	}
	grant, ok := f.byHash[hash(token)]
	return grant, ok && grant.User != "" && grant.May(core.Reads), nil
}

// List returns every grant.
func (f *File) List() ([]Grant, error) {
	records, err := f.read()
	grants := []Grant{}
	for _, r := range records {
		grants = append(grants, r.grant())
	}
	return grants, err
}

// A Request is for a new token.
type Request struct {
	// User is the name that the ledger records. A machine's is its server's, unless it is given.
	User   string `json:"user,omitempty"`
	Role   string `json:"role"`
	Server string `json:"server,omitempty"`
}

// Issued is a new token. It cannot be had again.
type Issued struct {
	Grant
	Token string `json:"token"`
}

// Create adds a token.
func (f *File) Create(req Request) (Issued, error) {
	user, role := cmp.Or(req.User, req.Server), req.Role
	switch {
	case (role == Machine) != (req.Server != ""):
		return Issued{}, reason.Refuse(reason.InvalidField, "the role machine and a server go together")
	case role != Machine && !slices.Contains(Roles, role):
		return Issued{}, reason.Refuse(reason.InvalidField, "role must be %s or %s", strings.Join(Roles, ", "), Machine)
	case strings.TrimSpace(user) == "" || max(len(user), len(req.Server)) > 256:
		return Issued{}, reason.Refuse(reason.InvalidField, "user must be a name of 1 to 256 bytes")
	case role == Machine:
		role += ":" + core.StorableUser(req.Server)
	}
	token, r := issue(core.StorableUser(user), role)
	return Issued{r.grant(), token},
		f.change(func(records []record) ([]record, error) { return append(records, r), nil })
}

// Matching are the token that has an id, or that is given itself, or else all of a user's.
func (f *File) Matching(id, user string) (found []Grant, err error) {
	records, err := f.read()
	for _, r := range records {
		hasID := id == "" || r.ID == id || r.SHA256 == hash(id)
		hasUser := user == "" || r.User == core.StorableUser(user)
		if hasID && hasUser {
			found = append(found, r.grant())
		}
	}
	return found, err
}

// Remove takes some tokens out of the file.
func (f *File) Remove(grants []Grant) error {
	return f.change(func(records []record) ([]record, error) {
		return slices.DeleteFunc(records, func(r record) bool { return slices.Contains(grants, r.grant()) }), nil
	})
}

// change makes its new file under a fixed name, which keeps two changes from losing one another.
func (f *File) change(edit func([]record) ([]record, error)) error {
	d := cmp.Or[disk.Disk](f.Disk, disk.Real{})
	next, err := f.claim()
	if err != nil {
		return err
	}
	if old, err := os.Stat(f.Path); err == nil {
		disk.Adopt(next, old, old.Mode().Perm())
	}
	records, err := f.read()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		records, err = edit(records)
	}
	if err == nil {
		data, _ := core.Indent(records)
		_, err = d.Write(next, data)
	}
	err = errors.Join(err, d.Sync(next), next.Close())
	if err == nil {
		err = d.Rename(next.Name(), f.Path)
	}
	if err != nil {
		_ = os.Remove(next.Name())
		return err
	}
	return store.Unsure(disk.SyncFolder(d, filepath.Dir(f.Path)))
}

func (f *File) claim() (*os.File, error) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		next, err := os.OpenFile(f.Path+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return next, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%s.lock exists; if no other `berth token` is running, remove it", f.Path)
		}
	}
}
