package notify

import (
	"reflect"
	"strings"
	"testing"
)

const (
	// hidden is in every URL and key of these tests.
	hidden     = "S3CRET"
	signingKey = "whsec_S3CRETS3CRETS3CRETS3CRETS3CRETS3"
	goodFile   = `receivers:
  - name: team
    type: Slack
    url: https://slack.test/S3CRET
    namespaces: [web]
    labelSelector: team in (a, b)
    kinds: [Blocked]
  - name: hook
    type: Webhook
    url: https://hook.test/S3CRET
    signingKeys: [` + signingKey + `]
`
)

var faults = map[string]struct{ old, new, want string }{
	"a misspelt field":           {"namespaces", "namespace", `unknown field "namespace"`},
	"a URL as a field":           {"url: https://slack.test/S3CRET", "https://slack.test/S3CRET: url", "unknown field"},
	"a field given twice":        {"type: Slack", "url: https://S3CRET.test", `line 4: key "url" already set`},
	"a tab":                      {"    url: https://slack", "\turl: https://slack", "line 4: found a tab"},
	"a URL in place of a list":   {"[web]", "https://S3CRET.test", "namespaces has the wrong type: it must be a list"},
	"a file that is only a URL":  {goodFile, "https://S3CRET.test", "the file has the wrong type: it must be a mapping"},
	"a value with a wrong tag":   {"url: https://slack", "url: !!int https://slack", "not valid YAML"},
	"a URL as a name":            {"name: team", "name: https://S3CRET.test", "receivers[0]: name must be"},
	"a name given twice":         {"name: hook", "name: team", "receivers[1]: name is taken"},
	"an unknown type":            {"Slack", "Teams", "type must be Slack or Webhook"},
	"a malformed URL":            {"slack.test", "slack.test:S3CRET", "url must be"},
	"another scheme":             {"https://slack", "file://slack", "url must be"},
	"plain HTTP":                 {"https://slack", "http://slack", "set allowHTTP"},
	"a pattern as a namespace":   {"[web]", "[web-*]", "namespaces[0] is not"},
	"a malformed selector":       {"(a, b)", "https://S3CRET.test", "labelSelector must be"},
	"a kind that is not pushed":  {"Blocked", "Cancelled", "kinds[0] must be one of [Success Error Blocked CannotStart]"},
	"a webhook without a key":    {signingKey, "", "needs signingKeys"},
	"a short key":                {signingKey, "whsec_S3CRETS3", "24 to 64 bytes"},
	"a key for Slack":            {"Webhook", "Slack", "for the type Webhook only"},
	"a token of two lines":       {"type: Webhook", "type: Webhook\n    bearerToken: \"S3CRET\\nb\"", "one line"},
	"more receivers than it can": {"receivers:\n", "receivers:\n" + strings.Repeat("  - {}\n", maxReceivers), "the limit is 64"},
}

func TestABadFileNamesItsFaultAndQuotesNoSecret(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			_, err := parseReceivers([]byte(strings.Replace(goodFile, fault.old, fault.new, 1)))
			if err == nil || !strings.Contains(err.Error(), fault.want) || strings.Contains(err.Error(), hidden) {
				t.Errorf("got %v, want %q", err, fault.want)
			}
		})
	}
}

func TestAnUntidyFileMeansTheSame(t *testing.T) {
	want, err := parseReceivers([]byte(goodFile))
	if err != nil || len(want) != 2 {
		t.Fatal(want, err)
	}
	for name, file := range map[string]string{
		"CRLF":              strings.ReplaceAll(goodFile, "\n", "\r\n"),
		"a byte order mark": "\uFEFF" + goodFile,
		"stray spaces":      strings.NewReplacer("https://slack.test/S3CRET", `" https://slack.test/S3CRET\n"`, "[web]", `["web "]`, signingKey, `" `+signingKey+`"`).Replace(goodFile),
	} {
		if got, err := parseReceivers([]byte(file)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with %s: got %+v, %v", name, got, err)
		}
	}
}

func FuzzNoFaultQuotesASecret(f *testing.F) {
	for _, fault := range faults {
		f.Add(strings.Replace(goodFile, fault.old, fault.new, 1))
	}
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := parseReceivers([]byte(file)); err != nil && strings.Contains(err.Error(), hidden) {
			t.Error(err)
		}
	})
}
