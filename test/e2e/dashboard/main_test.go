//go:build e2e

package dashboard

import (
	"context"
	"log"
	"os"
	"testing"

	"agentrun.dev/agentrun/test/browser"
)

// shared is the one browser. Each test has a profile of its own in it.
var shared browser.Browser

func TestMain(m *testing.M) {
	start := browser.Chromium
	if os.Getenv("AGENTRUN_BROWSER") == "firefox" {
		start = browser.Firefox
	}
	var err error
	if shared, err = start(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer shared.Close()
	m.Run()
}
