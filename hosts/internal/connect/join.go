package connect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/disk"
)

// machineConfig is the path of this machine's config file.
func machineConfig() string { return cmp.Or(os.Getenv("BERTH_CONFIG"), "/etc/berth/config.json") }

// machineSettings are those of that file as it is written, if there is one.
func machineSettings() (Settings, error) {
	if _, err := os.Stat(machineConfig()); errors.Is(err, fs.ErrNotExist) {
		return Settings{}, nil
	}
	return parseConfig(machineConfig())
}

// CheckJoinable refuses if this process could not write the machine's config files, or a server may rely on them.
func CheckJoinable() error {
	path := machineConfig()
	if path == os.DevNull {
		return errors.New("BERTH_CONFIG names no file to write; unset it")
	}
	config, err := machineSettings()
	switch {
	case err != nil:
		return err
	case config.Store != "":
		return fmt.Errorf("%s names a store; take that out, and if this machine serves it, set BERTH_STORE there", path)
	}

	err = os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		var trial *os.File
		if trial, err = os.CreateTemp(filepath.Dir(path), disk.TemporaryPrefix); err == nil {
			return errors.Join(trial.Close(), os.Remove(trial.Name()))
		}
	}
	return fmt.Errorf("cannot write %s: %w; run this as root", path, errors.Unwrap(err))
}

// Joined is what a machine's config files were before it joined.
type Joined struct {
	// Left is set if they named another store, and ProbeHasChanged if the probe had other settings.
	Left, ProbeHasChanged bool
}

// Join makes a server the store of everyone on this machine, and gives the probe the machine's own token.
// It keeps the rest of the machine's config.
func Join(l Login, here string) (was Joined, err error) {
	path := machineConfig()
	config, err := machineSettings()
	if err != nil {
		return was, err
	}
	was.Left = config.namesAPlace() && !isSameURL(config.URL, l.URL)
	config.URL, config.Here = l.URL, here

	probe := fmt.Appendf(nil, "BERTH_URL=%s\nBERTH_TOKEN=%s\nBERTH_HERE=%s\n", l.URL, l.Token, here)
	if certificates := os.Getenv("SSL_CERT_FILE"); filepath.IsAbs(certificates) {
		probe = fmt.Appendf(probe, "SSL_CERT_FILE=%q\n", certificates)
	}
	probePath := filepath.Join(filepath.Dir(path), "probe.env")
	old, _ := disk.ReadFile(probePath, maxConfig)
	was.ProbeHasChanged = len(old) > 0 && !bytes.Equal(old, probe)
	if err := disk.WriteAs(probePath, probe, 0o600); err != nil {
		return was, err
	}
	data, _ := core.Indent(config) // it has only strings
	return was, disk.WriteAs(path, data, 0o644)
}
