package credentialfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/secret"
)

func TestCredentialsAreKnownByNameAndSourceCodeIsNot(t *testing.T) {
	for want, files := range map[bool]string{
		true:  ".env app/.env.local prod.env id_ed25519 tls.KEY .npmrc .aws/config gcp-credentials.json secrets.yaml k8s/db-secret.yml prod.tfvars",
		false: ".env.example id_ed25519.pub credentials.go secret_test.go token.ts docs/secrets.md environment.yml package.json",
	} {
		for file := range strings.FieldsSeq(files) {
			if ByName(file) != want {
				t.Errorf("ByName(%q) is %t", file, !want)
			}
		}
	}
}

func TestACredentialsValuesAreMaskedAndItsSettingsAreNot(t *testing.T) {
	const value = "s3cret-value/+x"
	for _, tt := range []struct{ file, content, value string }{
		{".env", "\uFEFFMODE=development\r\nexport KEY = '" + value + "'\r\n", value},
		{".env", "KEY=" + value + " # a comment\n", value},
		{".env", "PASSWORD=lettersonly\n", "lettersonly"},
		{".env", "DB=postgres://me:hunter2hunter2@db/x\n", "hunter2hunter2"},
		{"credentials.json", `{"mode":"development","a":{"key":"` + value + `"}}`, value},
		{"secrets.yaml", "db:\n  - password: " + value + "\n", value},
		{".npmrc", "//registry.example/:_authToken=" + value, value},
		{".netrc", "machine x login me password " + value, value},
		{"token", "c2VjcmV0c2VjcmV0==\n", "c2VjcmV0c2VjcmV0=="},
		{"notes.txt", "use ghp_" + strings.Repeat("a1", 18) + " for now", "ghp_" + strings.Repeat("a1", 18)},
		{"deploy", "-----BEGIN EC PRIVATE KEY-----\n" + strings.Repeat("QUJD", 16) + "\n-----END EC PRIVATE KEY-----\n", strings.Repeat("QUJD", 16)},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, tt.file), []byte(tt.content), 0o600); err != nil {
			t.Fatal(err)
		}
		looksSecret, values := Inspect(dir, tt.file)
		if got := secret.NewMasker(values...).Mask("development " + tt.value); !looksSecret || got != "development "+secret.Mask {
			t.Errorf("%s with %q: looks secret: %t, and masks to %q", tt.file, tt.content, looksSecret, got)
		}
	}
}

func FuzzEveryValueIsPartOfItsFile(f *testing.F) {
	f.Add("A=\"b\\\"\"\n{\"c\":'d'}\ne: f://g:h@i")
	f.Fuzz(func(t *testing.T, content string) {
		for _, value := range Values(content) {
			if !strings.Contains(content, value) {
				t.Errorf("%q is not in %q", value, content)
			}
		}
	})
}
