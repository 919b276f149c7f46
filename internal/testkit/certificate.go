package testkit

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// WriteCertificate puts cert.pem and key.pem in a folder. They are good for loopback, to whoever trusts that file.
func WriteCertificate(t testing.TB, dir string) {
	model := httptest.NewTLSServer(nil)
	model.Close()
	key, err := x509.MarshalPKCS8PrivateKey(model.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(name, kind string, content []byte) {
		Write(t, filepath.Join(dir, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})))
	}
	write("cert.pem", "CERTIFICATE", model.Certificate().Raw)
	write("key.pem", "PRIVATE KEY", key)
}
