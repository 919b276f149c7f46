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
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/inventory"
)

// Vault is an OpenBao or Vault server, of which only KV v2 metadata is ever asked.
type Vault struct {
	address                 url.URL
	token, namespace, mount string
	client                  http.Client
	// down keeps one time-out from being waited for again at every handle.
	down bool
}

func setting(name string) string { return cmp.Or(os.Getenv("BAO_"+name), os.Getenv("VAULT_"+name)) }

// VaultFromEnvironment reads the variables that the bao and vault commands read. It is nil when no address is set.
func VaultFromEnvironment(mount string) (*Vault, error) {
	if setting("ADDR") == "" {
		return nil, nil
	}
	address, err := url.Parse(setting("ADDR"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("BAO_ADDR or VAULT_ADDR must be an http:// or https:// URL")
	}
	v := &Vault{
		address: *address, token: setting("TOKEN"), namespace: setting("NAMESPACE"), mount: strings.Trim(mount, "/"),
	}
	if home, err := os.UserHomeDir(); v.token == "" && err == nil {
		saved, _ := os.ReadFile(filepath.Join(home, ".vault-token"))
		v.token = strings.TrimSpace(string(saved))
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

type metadata struct {
	Data struct {
		Current  *int `json:"current_version"`
		Versions map[string]struct {
			Deleted   string `json:"deletion_time"`
			Destroyed bool   `json:"destroyed"`
		} `json:"versions"`
	} `json:"data"`
}

func (v *Vault) check(ctx context.Context, ref inventory.Ref) (status, detail string) {
	const unreachable = "the server cannot be reached, or its certificate is not trusted"
	address := v.address
	address.Path = strings.TrimSuffix(address.Path, "/") + "/v1/" + ref.Scope + "/metadata/" + ref.Path
	if v.mount != "" {
		address.Path = strings.TrimSuffix(v.address.Path, "/") + "/v1/" + v.mount + "/metadata/" + ref.Scope + "/" +
			ref.Path
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil || v.down {
		return Unknown, unreachable
	}
	req.Header.Set("X-Vault-Token", v.token)
	if v.namespace != "" {
		req.Header.Set("X-Vault-Namespace", v.namespace)
	}
	res, err := v.client.Do(req)
	v.down = err != nil
	if v.down {
		return Unknown, unreachable
	}
	defer res.Body.Close() //nolint:errcheck // it was only read
	var m metadata
	switch {
	case res.StatusCode == http.StatusNotFound:
		return Missing, "no KV v2 secret has this path"
	case res.StatusCode == http.StatusForbidden:
		return Unknown, "the token may not read its metadata"
	case res.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(res.Body, 1<<20)).Decode(&m) != nil ||
		m.Data.Current == nil:
		return Unknown, "the server answered " + strconv.Itoa(res.StatusCode) + ", with no KV v2 metadata"
	}
	return m.verdict(ref)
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
