package egress

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxBundleBytes is half of what Linux lets one variable hold.
const maxBundleBytes = 64 << 10

// ReadBundle returns, as PEM, the certificates in a folder's files that the system does not
// trust already. The folder is a ConfigMap's volume, and may be empty or missing.
func ReadBundle(dir string) (string, error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	system := systemBundle()
	var bundle []byte
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "..") {
			continue // The kubelet's own.
		}
		certificates, err := readCertificates(filepath.Join(dir, file.Name()))
		if err != nil {
			return "", fmt.Errorf("%s: %w", file.Name(), err)
		}
		for _, certificate := range certificates {
			if !bytes.Contains(system, certificate) && !bytes.Contains(bundle, certificate) {
				bundle = append(bundle, certificate...)
			}
		}
	}
	if len(bundle) > maxBundleBytes {
		return "", fmt.Errorf("the certificates take %d KiB without the public ones, and at most %d fit", len(bundle)>>10, maxBundleBytes>>10)
	}
	return string(bundle), nil
}

// readCertificates returns each of a file's certificates as PEM, in one spelling.
func readCertificates(file string) ([][]byte, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	// pem.Decode takes only a BEGIN that starts its line, which byte order marks and indents spoil.
	var rest []byte
	for line := range bytes.Lines(bytes.ReplaceAll(text, []byte("\uFEFF"), nil)) {
		rest = append(append(rest, bytes.TrimSpace(line)...), '\n')
	}
	begun := bytes.Count(rest, []byte("-----BEGIN"))
	var certificates [][]byte
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			return nil, fmt.Errorf("it holds a %s, and may hold only certificates, since every worker gets them", block.Type)
		}
		certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
	}
	switch {
	case len(certificates) < begun:
		return nil, errors.New("a certificate in it is cut short or damaged")
	case !x509.NewCertPool().AppendCertsFromPEM(bytes.Join(certificates, nil)):
		return nil, errors.New("it holds no PEM certificate; for one in DER, run openssl x509 -inform der")
	}
	return certificates, nil
}
