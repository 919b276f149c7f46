package refcheck

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/internal/disk"
)

// Vault is an OpenBao or Vault server, of which only KV v2 metadata and KV v1 listings are ever asked.
type Vault struct {
	address                 url.URL
	token, namespace, mount string
	client                  http.Client
	// down keeps one time-out from being waited for again at every handle.
	down bool
	// isV1 is by mount, for those that have been asked about.
	isV1 map[string]bool
}

func setting(name string) string { return cmp.Or(os.Getenv("BAO_"+name), os.Getenv("VAULT_"+name)) }

// VaultFromEnvironment reads the variables that the bao and vault commands read. It is nil when no address is set.
func VaultFromEnvironment(mount string) (*Vault, error) {
	if setting("ADDR") == "" {
		return nil, nil
	}
	address, err := url.Parse(setting("ADDR"))
	if err != nil || address.Host == "" || !slices.Contains([]string{"http", "https"}, address.Scheme) {
		return nil, errors.New("BAO_ADDR or VAULT_ADDR must be an http:// or https:// URL")
	}
	v := &Vault{
		address: *address, token: setting("TOKEN"), namespace: setting("NAMESPACE"), mount: strings.Trim(mount, "/"),
	}
	v.isV1 = map[string]bool{}
	if v.token == "" {
		v.token, err = savedToken()
		if err != nil {
			return nil, err
		}
	}
	// A redirect would carry the token to a host that the user did not name.
	v.client = http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if path := setting("CACERT"); path != "" {
		roots := x509.NewCertPool()
		if pem, _ := os.ReadFile(path); !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s, which BAO_CACERT or VAULT_CACERT names, holds no certificate", path)
		}
		v.client.Transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots},
		}
	}
	return v, nil
}

// savedToken is the one that `bao login` keeps, or "" if it keeps none in its usual place.
func savedToken() (string, error) {
	const limit = 64 << 10
	home, _ := os.UserHomeDir()
	named := setting("TOKEN_PATH")
	saved, err := disk.ReadFile(cmp.Or(named, filepath.Join(home, ".vault-token")), limit)
	if err != nil && named != "" {
		return "", fmt.Errorf("the file that BAO_TOKEN_PATH names cannot be read: %w", err)
	}
	return strings.TrimSpace(string(saved)), nil
}

type metadata struct {
	Data struct {
		Current  *int `json:"current_version"`
		Versions map[string]struct {
			Deleted   string `json:"deletion_time"`
			Destroyed bool   `json:"destroyed"`
		} `json:"versions"`
	} `json:"data"`
}

// ask returns the status of the answer, or 0 if there is none. It decodes an answer of 200.
func (v *Vault) ask(ctx context.Context, route, query string, answer any) (status int) {
	address := v.address
	address.Path, address.RawQuery = strings.TrimSuffix(address.Path, "/")+"/v1/"+route, query
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil || v.down {
		return 0
	}
	req.Header.Set("X-Vault-Token", v.token)
	if v.namespace != "" {
		req.Header.Set("X-Vault-Namespace", v.namespace)
	}
	res, err := v.client.Do(req)
	v.down = err != nil
	if v.down {
		return 0
	}
	defer res.Body.Close() //nolint:errcheck // it was only read
	if res.StatusCode == http.StatusOK {
		_ = json.NewDecoder(io.LimitReader(res.Body, 16<<20)).Decode(answer) // the caller misses what it lacks
	}
	return res.StatusCode
}

func (v *Vault) check(ctx context.Context, ref inventory.Ref) (status, detail string) {
	mount, name := ref.Scope, ref.Path
	if v.mount != "" {
		mount, name = v.mount, ref.Scope+"/"+ref.Path
	}
	if v.holdsV1(ctx, mount, name) {
		return v.checkListed(ctx, mount+"/"+name, ref)
	}
	var m metadata
	code := v.ask(ctx, mount+"/metadata/"+name, "", &m)
	if m.Data.Current == nil {
		return withoutAnswer(code, "read its metadata")
	}
	return m.verdict(ref)
}

// holdsV1 asks as the bao and vault commands do, which any token may that can use the mount at all.
func (v *Vault) holdsV1(ctx context.Context, mount, name string) bool {
	if _, isKnown := v.isV1[mount]; !isKnown {
		var about struct {
			Data struct {
				Type    string `json:"type"`
				Options struct {
					Version string `json:"version"`
				} `json:"options"`
			} `json:"data"`
		}
		v.ask(ctx, "sys/internal/ui/mounts/"+mount+"/"+name, "", &about)
		isKV := about.Data.Type == "kv" || about.Data.Type == "generic"
		v.isV1[mount] = isKV && about.Data.Options.Version != "2"
	}
	return v.isV1[mount]
}

// checkListed looks for a KV v1 secret in its folder. It has no metadata, and to ask for it would be to read it.
func (v *Vault) checkListed(ctx context.Context, secret string, ref inventory.Ref) (status, detail string) {
	var listing struct {
		Data struct {
			Keys []string `json:"keys"`
		} `json:"data"`
	}
	folder, name := path.Split(secret)
	code := v.ask(ctx, folder, "list=true", &listing)
	switch {
	case listing.Data.Keys == nil:
		return withoutAnswer(code, "list its folder, which is how a KV v1 secret is looked for")
	case !slices.Contains(listing.Data.Keys, name):
		return withoutAnswer(http.StatusNotFound, "")
	case ref.Fragment != "":
		return Found, "a listing does not show whether it has the field " + ref.Fragment
	}
	return Found, ""
}

// withoutAnswer explains a status that came with nothing to go by.
func withoutAnswer(code int, forbidden string) (status, detail string) {
	switch code {
	case 0:
		return Unknown, "the server cannot be reached, or its certificate is not trusted"
	case http.StatusNotFound:
		return Missing, "no secret has this path"
	case http.StatusForbidden:
		return Unknown, "the token may not " + forbidden
	}
	return Unknown, "the server answered " + strconv.Itoa(code) + ", and not as a KV store does"
}

// verdict is needed because metadata outlives a deleted or destroyed secret, and may date a deletion ahead.
func (m metadata) verdict(ref inventory.Ref) (status, detail string) {
	current, exists := m.Data.Versions[strconv.Itoa(*m.Data.Current)]
	deleted, err := time.Parse(time.RFC3339Nano, current.Deleted)
	switch {
	case !exists:
		return Missing, "it has metadata but no version"
	case current.Destroyed:
		return Missing, "its current version is destroyed"
	case err == nil && deleted.Before(time.Now()):
		return Missing, "its current version is deleted"
	case ref.Fragment != "":
		return Found, "metadata does not show whether it has the field " + ref.Fragment
	}
	return Found, ""
}
