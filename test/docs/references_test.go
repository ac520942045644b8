package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"agentrun.dev/agentrun/internal/plugin/cli"
)

func exists(path string) bool {
	_, err := os.Stat(filepath.Join(root, path))
	return err == nil
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := readPages(t)
	for path, page := range pages {
		for _, link := range page.links {
			if strings.Contains(link, "://") {
				continue
			}
			target := path
			file, fragment, _ := strings.Cut(link, "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if !exists(target) || fragment != "" && !slices.Contains(pages[target].anchors, fragment) {
				t.Errorf("%s links to %s, which does not exist", path, link)
			}
		}
	}
}

func TestTheREADMELinksToEveryPage(t *testing.T) {
	pages := readPages(t)
	for path := range pages {
		if filepath.Dir(path) != "." && !slices.Contains(pages["README.md"].links, path) {
			t.Errorf("README.md has no link to %s", path)
		}
	}
}

// inCode calls check with each match of pattern in the pages' code spans and shell blocks.
func inCode(t *testing.T, pattern string, check func(page string, match []string)) {
	found, expression := false, regexp.MustCompile(pattern)
	for path, page := range readPages(t) {
		for _, code := range slices.Concat(page.codeSpans, page.blocks["sh"]) {
			for _, match := range expression.FindAllStringSubmatch(strings.ReplaceAll(code, "\\\n", ""), -1) {
				found = true
				check(path, match)
			}
		}
	}
	if !found {
		t.Errorf("nothing matches %s", pattern)
	}
}

func TestEveryPathThatIsNamedExists(t *testing.T) {
	inCode(t, `(?:^|\s)(?:\./)?((?:api|cmd|config|controllers|examples|hack|internal|proto|test)/[-a-z0-9_./]*)`, func(page string, match []string) {
		if !exists(strings.TrimSuffix(match[1], "...")) {
			t.Errorf("%s names %s, which does not exist", page, match[1])
		}
	})
}

func TestEveryMakeTargetThatIsNamedExists(t *testing.T) {
	makefile := read(t, "Makefile")
	inCode(t, `(?m)^make ([-a-z0-9]+)`, func(page string, match []string) {
		if !regexp.MustCompile(`(?m)^([-a-z0-9]+ )*` + match[1] + `[ :]`).Match(makefile) {
			t.Errorf("%s names the target %s, which the Makefile lacks", page, match[1])
		}
	})
}

func TestEveryVerbAndFlagOfThePluginThatIsNamedExists(t *testing.T) {
	inCode(t, `kubectl agentrun ([a-z]+)([^\n#|;)]*)`, func(page string, match []string) {
		streams, _, help, complaint := genericiooptions.NewTestIOStreams()
		if cli.Main(t.Context(), []string{match[1], "--help"}, streams) != 0 {
			t.Errorf("%s has %q: %s", page, match[0], complaint)
		}
		own, _, _ := strings.Cut(match[2], " -- ")
		for _, flag := range regexp.MustCompile(` --?[a-zA-Z][-a-z]*`).FindAllString(own, -1) {
			if !regexp.MustCompile(flag + `[ ,]`).Match(help.Bytes()) {
				t.Errorf("%s has %q, and the verb has no flag%s", page, match[0], flag)
			}
		}
	})
}
