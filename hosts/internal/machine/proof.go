package machine

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/hosts/internal/disk"
)

// Where users' names are only their word, a wrapper obeys a request to stop only if it comes with a proof.
// That is made with a key in its account's home folder, which no other account can read.

const keySize = 32

// StopProof is the proof for one wrapper. If makesKey is set, it makes the account's key if there is none.
func StopProof(wrapperID string, makesKey bool) (string, error) {
	folder, err := ConfigFolder()
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "stop-key")
	key, err := disk.ReadPrivate(path, keySize)
	if errors.Is(err, fs.ErrNotExist) && makesKey {
		key, err = makeKey(path)
	}
	if err != nil {
		return "", err
	}
	if len(key) != keySize {
		return "", fmt.Errorf("%s is damaged; delete it", path)
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(wrapperID))
	return hex.EncodeToString(mac.Sum(nil)), nil
}

// makeKey links a whole file into place, so that wrappers which start together all get the same key.
func makeKey(path string) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // it has served
	_, err = io.CopyN(draft, rand.Reader, keySize)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return disk.ReadPrivate(path, keySize)
}

// prove leaves out the proofs that this account cannot make.
func prove(wanted []evidence.Proof) (made []evidence.Proof) {
	for _, p := range wanted {
		if proof, err := StopProof(p.Wrapper, false); err == nil {
			made = append(made, evidence.Proof{Wrapper: p.Wrapper, Proof: proof})
		}
	}
	return made
}
