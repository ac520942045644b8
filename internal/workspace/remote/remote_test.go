package remote

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var urls = map[string]Address{
	"https://Forge.test/team/app.git/":      {"https", "forge.test", "443", "team/app"},
	"https://s3cr3t@forge.test:8443/app":    {"https", "forge.test", "8443", "app"},
	"git@forge.test:team/app.git":           {"ssh", "forge.test", "22", "team/app"},
	"git@[2001:db8::1]:/srv/app":            {"ssh", "2001:db8::1", "22", "srv/app"},
	"ssh://git@[2001:db8::1]:2222/team/app": {"ssh", "2001:db8::1", "2222", "team/app"},
	"/srv/100%/app/.git":                    {"file", "", "", "srv/100%/app"},
}

func TestEachFormOfURLGivesItsAddressAndPath(t *testing.T) {
	for url, want := range urls {
		got, err := resolve("/workspace", &pb.Repository{Url: url})
		if err != nil || got.Address != want || got.Dir != "/workspace/app" || strings.Contains(got.URL, "s3cr3t") {
			t.Errorf("%s gives %+v, %v", url, got, err)
		}
	}
}

func TestBadSettingsAreRefusedWithoutRepeatingAPassword(t *testing.T) {
	for _, config := range []*pb.Repository{
		{}, {Url: "forge.test/app"}, {Url: "https:///app"}, {Url: "--upload-pack=x"}, {Url: "ext::sh -c x"}, {Url: "https://forge.test/a\nb"},
		{Url: "https://me:s3cr3t@forge.test/app"}, {Url: "https://me:s3cr3t%@forge.test/app"},
		{Url: "https://forge.test/app", Ref: "--force"}, {Url: "https://forge.test/app", Ref: "a:b"}, {Url: "https://forge.test/.."},
	} {
		if _, err := Resolve("/workspace", []*pb.Repository{config}); !errors.Is(err, ErrInvalid) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%v gives %v", config, err)
		}
	}
}

func TestACredentialIsOfferedOnlyToItsOwnHost(t *testing.T) {
	for _, test := range []struct {
		name, own, other string
		want             bool
	}{
		{"its own host, however it is spelled", "https://forge.test/app", "https://FORGE.test:443/lib", true},
		{"HTTPS beside SSH", "git@forge.test:app", "https://forge.test/lib", true},
		{"not in the clear", "https://forge.test/app", "http://forge.test/app", false},
		{"not on another port", "https://forge.test/app", "https://forge.test:8443/app", false},
		{"not a longer name", "https://forge.test/app", "https://forge.test.other.test/app", false},
		{"not a subdomain", "https://forge.test/app", "https://x.forge.test/app", false},
	} {
		if _, err := resolve("/w", &pb.Repository{Url: test.own, Fetch: []string{test.other}}); (err == nil) != test.want {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
}

func FuzzResolve(f *testing.F) {
	for url := range urls {
		f.Add(url, "")
	}
	f.Add("]:", "a/../..")
	f.Fuzz(func(t *testing.T, url, path string) {
		r, err := resolve("/w", &pb.Repository{Url: url, Path: path})
		if err == nil && (!strings.HasPrefix(filepath.Clean(r.Dir)+"/", "/w/") || strings.HasPrefix(r.URL, "-") || strings.ContainsAny(r.URL, "\r\n")) {
			t.Errorf("accepted %+v", r)
		}
	})
}
