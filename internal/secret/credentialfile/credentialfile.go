// Package credentialfile tells which of a user's files look like credentials,
// and which values in them are secret. It goes by names and well-known forms.
package credentialfile

import (
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxBytes is how much of a file is looked at. Credentials are small.
const maxBytes = 1 << 20

var (
	names = []string{
		".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials",
		".dockercfg", ".vault-token", ".s3cfg", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p12", "*.pfx",
		"*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.tfvars", "*.tfstate", "*.tfstate.backup", "kubeconfig", "*.kubeconfig",
		"credentials", "secrets", "secret", "token", ".secret", ".secrets", ".token",
	}
	// dataNames count only with one of dataTypes, since credentials.go is source code.
	dataNames = []string{"*credential*", "secret", "secrets", "secrets.*", "*[^a-z]secret", "*[^a-z]secrets", "client_secret*", "service?account*", "token", "api?key*", "kubeconfig*"}
	dataTypes = []string{".json", ".yaml", ".yml", ".toml", ".ini", ".txt", ".csv", ".properties"}
	folders   = []string{".aws", ".ssh", ".kube", ".gnupg", ".azure"}
	harmless  = []string{".example", ".sample", ".template", ".dist", ".pub"}

	// wellKnown matches what is a credential wherever it stands.
	wellKnown = regexp.MustCompile(`(?s:-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[^"']{40,}?-----END [A-Z ]*-----)` +
		`|\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|sk-(?:ant|proj)-[\w-]{32,}|xox[abprs]-[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b)`)
	assignment = regexp.MustCompile(`(?m)(?:^|[{,])[ \t]*(?:export[ \t]+|- )?["']?([\w./:@-]*?\w)["']?[ \t]*(?:=|:[ \t]|":)[ \t]*("(?:[^"\\]|\\.)*"|'[^']*'|[^\s"'{\[][^\r\n]*)`)
	password   = regexp.MustCompile(`://[^/\s:@]*:([^\s@]+)@|\bpassword[ \t]+([^\s=:]\S*)`)
	secretName = regexp.MustCompile(`(?i)key|secret|token|pass|pwd|auth|credential|private|dsn`)
)

// ByName reports whether a path, with slashes, is named like a credential.
func ByName(file string) bool {
	file = strings.ToLower(file)
	name, extension := path.Base(file), path.Ext(file)
	switch {
	case slices.Contains(harmless, extension):
		return false
	case slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return slices.Contains(folders, folder) }):
		return true
	}
	return matchesAny(names, name) || slices.Contains(dataTypes, extension) && matchesAny(dataNames, strings.TrimSuffix(name, extension))
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Inspect reports whether the file at a path below dir looks like a credential,
// and returns its secret values.
func Inspect(dir, file string) (looksSecret bool, values []string) {
	content := readStart(dir + "/" + file)
	values = Tokens(content)
	if ByName(file) {
		return true, append(values, Values(content)...)
	}
	return len(values) > 0, values
}

// readStart returns nothing for what is no regular file, or cannot be read.
func readStart(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	return strings.TrimPrefix(string(content), "\uFEFF")
}

// Values returns the secret values of a credential file.
func Values(content string) []string {
	var values []string
	for _, match := range password.FindAllStringSubmatch(content, -1) {
		values = append(values, match[1]+match[2])
	}
	assignments := assignment.FindAllStringSubmatch(content, -1)
	for _, match := range assignments {
		value := unquote(match[2])
		// A plain word, such as "development", is a setting, and would be masked in every sentence.
		if isWord := strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz") == ""; !isWord || secretName.MatchString(match[1]) {
			values = append(values, value)
		}
	}
	// A bare token is the whole file, even if base64's padding makes it look like an assignment.
	if len(assignments) == 0 || strings.TrimSpace(assignments[0][2]) == "=" {
		values = append(values, content)
	}
	return values
}

func unquote(value string) string {
	if value[0] == '"' || value[0] == '\'' {
		return value[1 : len(value)-1]
	}
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}

// FromEnvironment returns the values of the variables that are named like secrets.
func FromEnvironment(environment []string) []string {
	var values []string
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		for _, suffix := range []string{"API_KEY", "ACCESS_KEY", "SECRET_KEY", "TOKEN", "SECRET", "PASSWORD"} {
			if strings.HasSuffix(name, suffix) {
				values = append(values, value)
			}
		}
	}
	return values
}
