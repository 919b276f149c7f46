package connect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/remote"
)

// A Login is a server, and the token that one user has for it.
type Login struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

func loginPath() (string, error) {
	folder, err := machine.ConfigFolder()
	return filepath.Join(folder, "login.json"), err
}

// savedLogin is the zero Login if there is none. No error quotes the file.
func savedLogin() (l Login, err error) {
	path, homeless := loginPath()
	// A service may run with a home that it cannot enter, which is as good as no file.
	if _, unseen := os.Stat(path); homeless != nil || unseen != nil {
		return l, nil
	}
	data, err := disk.ReadPrivate(path, maxConfig)
	if err == nil && json.Unmarshal(data, &l) != nil {
		err = fmt.Errorf("%s is damaged; run `berth logout`, and log in again", path)
	}
	return l, err
}

// Save replaces the user's login. Only they can read it.
func (l Login) Save() error {
	path, err := loginPath()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	data, _ := core.Indent(l) // it has only strings
	return disk.WriteAs(path, data, 0o600)
}

// Logout forgets the user's login, and reports whether there was one.
func Logout() (bool, error) {
	path, err := loginPath()
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Client is one for a server, with BERTH_TOKEN, or else with the saved token if that is for this very server.
func Client(url string) (*remote.Client, error) {
	token := os.Getenv("BERTH_TOKEN")
	if token == "" {
		saved, err := savedLogin()
		if err != nil {
			return nil, err
		}
		if isSameURL(saved.URL, url) {
			token = saved.Token
		}
	}
	return remote.NewClient(url, token)
}

func isSameURL(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }
