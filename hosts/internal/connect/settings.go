package connect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/machine"
)

// Settings say where the store and the inventory are. Their JSON is a config file.
type Settings struct {
	// URL is a server's. Without one the store is Store, or else the folder Outputs.
	URL   string `json:"url,omitempty"`
	Store string `json:"store,omitempty"`
	// Outputs is also where runs leave their evidence.
	Outputs string `json:"outputs_root,omitempty"`
	Data    string `json:"data,omitempty"`
	// Here is the name that this machine has in that store.
	Here string `json:"here,omitempty"`

	isDefault bool
}

// NamesAStore reports whether a folder or a database was chosen, and is not just the default.
func (s Settings) NamesAStore() bool { return s.URL == "" && !s.isDefault }

func (s Settings) namesAPlace() bool { return s.URL+s.Store+s.Outputs != "" }

// Place is the folder or the database.
func (s Settings) Place() string { return cmp.Or(s.Store, s.Outputs) }

// RunsFolder is the folder in which runs leave their evidence.
func (s Settings) RunsFolder() string {
	if IsDatabase(s.Place()) {
		return s.Outputs
	}
	return s.Place()
}

// Resolve fills in what some flags leave open: from the environment, the user's login and config file,
// and then the machine's.
// The first of those that names any place decides it, so that no flag or variable is silently ignored.
func Resolve(flags Settings) (Settings, error) { return resolve(flags, false) }

// ResolveToServe passes over a saved URL, since a server's own machine may have joined it, and its admin logged in.
func ResolveToServe(flags Settings) (Settings, error) { return resolve(flags, true) }

func resolve(flags Settings, isForServer bool) (Settings, error) {
	if flags.URL != "" && flags.Store != "" {
		return flags, errors.New("give --url or --store, not both")
	}
	layers := []Settings{flags, {
		URL: os.Getenv("BERTH_URL"), Store: os.Getenv("BERTH_STORE"),
		Outputs: os.Getenv("BERTH_OUTPUTS_ROOT"), Data: os.Getenv("BERTH_DATA"),
	}}
	saved, err := savedLayers()
	if err != nil {
		return flags, err
	}
	for _, layer := range saved {
		if isForServer {
			layer.URL = ""
		}
		layers = append(layers, layer)
	}
	layers = append(layers, Settings{Outputs: "outputs", Data: "data", isDefault: true})

	s := layers[slices.IndexFunc(layers, Settings.namesAPlace)]
	s.Outputs, s.Data = "", ""
	for _, layer := range layers {
		s.Outputs, s.Data = cmp.Or(s.Outputs, layer.Outputs), cmp.Or(s.Data, layer.Data)
		if s.URL != "" && isSameURL(layer.URL, s.URL) {
			s.Here = cmp.Or(s.Here, layer.Here)
		}
	}
	return s, nil
}

// savedLayers are the user's login and config file, and the machine's. A file that BERTH_CONFIG names takes the place
// of both config files, and comes before the login.
func savedLayers() (layers []Settings, err error) {
	login, err := savedLogin()
	if err != nil {
		return nil, err
	}
	if path := os.Getenv("BERTH_CONFIG"); path != "" {
		named, err := readConfig(path)
		return []Settings{named, {URL: login.URL}}, err
	}

	var own Settings
	if folder, homeless := machine.ConfigFolder(); homeless == nil {
		if own, err = readConfig(filepath.Join(folder, "config.json")); err != nil {
			return nil, err
		}
	}
	machines, err := readConfig(machineConfig())
	return []Settings{{URL: login.URL}, own, machines}, err
}

const maxConfig = 64 << 10

// readConfig takes a relative path to start at the file's own folder.
func readConfig(path string) (s Settings, err error) {
	// A service may run with a home that it cannot enter, which is as good as no file.
	_, unseen := os.Stat(path)
	isAbsent := unseen != nil && os.Getenv("BERTH_CONFIG") == ""
	if path == os.DevNull || isAbsent {
		return s, nil
	}
	if s, err = parseConfig(path); err != nil {
		return s, err
	}
	for _, folder := range []*string{&s.Store, &s.Outputs, &s.Data} {
		if rest, inHome := strings.CutPrefix(*folder, "~/"); inHome {
			home, _ := os.UserHomeDir()
			*folder = filepath.Join(home, rest)
		} else if *folder != "" && !filepath.IsAbs(*folder) && !strings.ContainsAny(*folder, ":=") {
			*folder = filepath.Join(filepath.Dir(path), *folder)
		}
	}
	return s, nil
}

func parseConfig(path string) (s Settings, err error) {
	data, err := disk.ReadFile(path, maxConfig)
	if len(data) > maxConfig {
		err = fmt.Errorf("it is larger than %d KiB", maxConfig>>10)
	}
	var doc core.JSON
	if err == nil {
		doc, err = core.ParseJSON(data)
	}
	if err == nil {
		s, err = core.Read[Settings](doc)
	}
	if err == nil && s.URL != "" && s.Store != "" {
		err = errors.New("give url or store, not both")
	}
	if err != nil {
		// It is quoted, and not wrapped, since it is no refusal of the request.
		return s, fmt.Errorf("the config file %s cannot be used: %s", path, err.Error())
	}
	return s, nil
}
