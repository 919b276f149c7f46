package refcheck

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/core/inventory"
)

const maxReefFile = 4 << 20

func checkReef(checkout string, ref inventory.Ref) (status, detail string) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return Unknown, "the checkout cannot be opened"
	}
	defer root.Close() //nolint:errcheck // it was only read
	info, err := root.Stat(ref.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return Missing, "the checkout has no such path"
	case err != nil:
		return Unknown, "the path cannot be read, or leads out of the checkout"
	case ref.Fragment == "":
		return Found, ""
	case !info.Mode().IsRegular():
		return Missing, "the path is not a file, so it has no attribute"
	case info.Size() > maxReefFile:
		return Unknown, "the file is larger than 4 MiB"
	}
	content, err := root.ReadFile(ref.Path)
	found := err == nil && assigns(string(content), ref.Fragment)
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(ref.Path))) && err == nil {
		found, err = inYAML(content, ref.Fragment)
	}
	switch {
	case found:
		return Found, ""
	case err != nil:
		return Unknown, "the file cannot be read or parsed"
	}
	return Missing, "the file has no attribute " + ref.Fragment
}

// inYAML looks in each document for a path of keys and positions joined by dots.
func inYAML(content []byte, attribute string) (bool, error) {
	documents := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if budget := 1_000_000; len(document.Content) > 0 && has(document.Content[0], attribute, &budget) {
			return true, nil
		}
	}
}

// has spends a budget, because aliases can loop.
func has(node *yaml.Node, attribute string, budget *int) bool {
	*budget -= 10 + len(node.Content)
	if *budget < 0 {
		return false
	}
	if node.Kind == yaml.AliasNode {
		return has(node.Alias, attribute, budget)
	}
	for i, child := range node.Content {
		key := strconv.Itoa(i)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key = node.Content[i-1].Value
		}
		rest, below := strings.CutPrefix(attribute, key+".")
		isFound := key == attribute || below && has(child, rest, budget) || key == "<<" && has(child, attribute, budget)
		if isFound {
			return true
		}
	}
	return false
}

// assigns is for Terraform, TOML, INI, env and Markdown files:
// a line sets the attribute, or opens a block or section of its name.
func assigns(content, attribute string) bool {
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		name := line[:strings.IndexAny(line+"\n", "=:{\n")]
		words := strings.Fields(strings.NewReplacer(`"`, " ", "[", " ", "]", " ").Replace(name))
		isSetting := len(name) < len(strings.TrimRight(line, "\n")) &&
			!strings.HasPrefix(strings.TrimSpace(line), "#") && !strings.HasPrefix(strings.TrimSpace(line), "//")
		isTable := len(words) == 1 && line[0] == '['
		isHeading := len(words) == 2 && strings.HasPrefix(line, "##")
		isSection := isTable || isHeading
		namesSomething := isSetting || isSection
		if namesSomething && len(words) > 0 && words[len(words)-1] == attribute {
			return true
		}
	}
	return false
}
