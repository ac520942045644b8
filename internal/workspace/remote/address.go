package remote

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"
	"unicode"
)

const (
	schemeHTTP  = "http"
	schemeHTTPS = "https"
	schemeSSH   = "ssh"
	schemeFile  = "file"
)

var defaultPorts = map[string]string{schemeHTTP: "80", schemeHTTPS: "443", schemeSSH: "22", "git": "9418", schemeFile: ""}

// Address is a git URL in a form that can be compared.
type Address struct {
	Scheme, Host, Port string
	// Path has no slash at either end, and no ".git" at its end.
	Path string
}

// ParseAddress understands the forms of URL that git does. No error repeats the URL.
func ParseAddress(raw string) (Address, error) {
	parsed, err := parseURL(raw)
	if err != nil {
		return Address{}, err
	}
	return addressOf(parsed), nil
}

func addressOf(u *url.URL) Address { return NewAddress(u.Scheme, u.Hostname(), u.Port(), u.Path) }

func parseURL(raw string) (*url.URL, error) {
	if strings.ContainsFunc(raw, unicode.IsControl) || strings.HasPrefix(raw, "-") {
		return nil, errors.New("its url holds a control character or starts with a dash")
	}
	parsed, err := url.Parse(withScheme(raw))
	if err != nil {
		return nil, errors.New("its url cannot be parsed")
	}
	if _, known := defaultPorts[parsed.Scheme]; !known || (parsed.Hostname() == "") != (parsed.Scheme == schemeFile) {
		return nil, errors.New("its url is not of the form https://host/path, ssh://user@host/path or user@host:path")
	}
	if _, hasPassword := parsed.User.Password(); hasPassword {
		return nil, errors.New("its url holds a password: put that in a Secret, and name it in secretName")
	}
	return parsed, nil
}

// hostPath returns the path as git sends it to the host.
func hostPath(raw string, parsed *url.URL) string {
	// In user@host:path, and in ssh://host/~user/path, the path is relative to a home folder.
	if parsed.Scheme == schemeSSH && (withScheme(raw) != raw || strings.HasPrefix(parsed.Path, "/~")) {
		return strings.TrimPrefix(parsed.Path, "/")
	}
	return parsed.Path
}

// withScheme spells out a local path, or the short form user@host:path.
func withScheme(raw string) string {
	if strings.HasPrefix(raw, "/") {
		return schemeFile + "://" + (&url.URL{Path: raw}).EscapedPath()
	}
	// The colons of an IPv6 address stand in brackets.
	afterBrackets := strings.Index(raw, "]:") + 1
	colon := strings.Index(raw[afterBrackets:], ":")
	host, path := raw[:afterBrackets+max(colon, 0)], raw[min(afterBrackets+colon+1, len(raw)):]
	if colon < 0 || strings.Contains(host, "/") || strings.HasPrefix(path, "//") || strings.HasPrefix(path, ":") {
		return raw
	}
	return schemeSSH + "://" + host + "/" + path
}

// NewAddress returns the Address with these parts. The port may be empty.
func NewAddress(scheme, host, port, path string) Address {
	path = strings.TrimSuffix(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	return Address{Scheme: scheme, Host: strings.ToLower(host), Port: cmp.Or(port, defaultPorts[scheme]), Path: path}
}

// IsHTTP reports whether the scheme is HTTP or HTTPS.
func (a Address) IsHTTP() bool { return a.Scheme == schemeHTTP || a.Scheme == schemeHTTPS }

// IsSSH reports whether the scheme is SSH.
func (a Address) IsSSH() bool { return a.Scheme == schemeSSH }

// Origin returns the scheme, the host, and the port unless it is the default.
func (a Address) Origin() string {
	return a.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(a.Host, a.Port), ":"+defaultPorts[a.Scheme])
}

func (a Address) String() string { return a.Origin() + "/" + a.Path }

// SharesHost reports whether the credentials for a may be offered to other.
func (a Address) SharesHost(other Address) bool {
	switch {
	case a.Host != other.Host:
		return false
	case a.Scheme == other.Scheme:
		return a.Port == other.Port
	default:
		// Submodules and LFS often use a forge's other protocol, but never one in the clear.
		return a.isEncrypted() && other.isEncrypted() && other.Port == defaultPorts[other.Scheme]
	}
}

func (a Address) isEncrypted() bool { return a.Scheme == schemeHTTPS || a.Scheme == schemeSSH }
