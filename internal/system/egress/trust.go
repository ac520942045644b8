package egress

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// systemFiles are where Debian and Alpine, Red Hat, and SUSE keep the public CAs.
var systemFiles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// trustVariables name a file of CAs for Go and OpenSSL, Node, curl, Python's requests, pip, AWS's SDKs and Cargo.
var trustVariables = []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO"}

// gitVariable would override a repository's own CA, so git is told in its configuration unless this is set already.
const gitVariable = "GIT_SSL_CAINFO"

// Trust has this process, and those that it starts, trust bundle beside what they would.
// It must come before the first TLS connection, since Go reads the system's CAs once.
// It keeps its files under parent, or among the temporary files if that is empty.
func Trust(bundle, parent string) error {
	if bundle == "" {
		return nil
	}
	dir, err := os.MkdirTemp(parent, "agentrun-ca-")
	if err != nil {
		return err
	}
	write := func(file string, trusted []byte) error {
		return os.WriteFile(file, slices.Concat(trusted, []byte("\n"+bundle)), 0o644)
	}
	common := filepath.Join(dir, "ca-certificates.crt")
	errs := []error{write(common, systemBundle())}
	for _, name := range append(slices.Clip(trustVariables), gitVariable) {
		if trusted, err := os.ReadFile(os.Getenv(name)); err == nil {
			own := filepath.Join(dir, name+".crt")
			errs = append(errs, write(own, trusted), os.Setenv(name, own))
		} else if name != gitVariable {
			errs = append(errs, os.Setenv(name, common))
		}
	}
	return errors.Join(errs...)
}

// systemBundle is empty in an image that has no CAs.
func systemBundle() []byte {
	for _, file := range append([]string{os.Getenv("SSL_CERT_FILE")}, systemFiles...) {
		if bundle, err := os.ReadFile(file); err == nil {
			return bundle
		}
	}
	return nil
}
