package notify

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
)

func writeFile(t *testing.T, folder, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheFileIsFollowedAndABadOneChangesNothing(t *testing.T) {
	folder, logged := t.TempDir(), make(chan string, 100)
	receivers := ReadReceivers(folder, funcr.New(func(_, line string) { logged <- line }, funcr.Options{}))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var following sync.WaitGroup
	following.Go(func() { _ = receivers.Start(ctx) })
	defer following.Wait()
	defer stop()

	for _, step := range []struct {
		name, text, logged string
		routes             int
	}{
		{"..data", "", `"receivers"=[]`, 0},
		{"receivers.yml", goodFile, "must be called receivers.yaml", 0},
		{FileName, goodFile, `"receivers"=["team" "hook"]`, 2},
		{FileName, "receivers: {", "line 1", 2},
		{FileName, "", `"receivers"=[]`, 0},
	} {
		writeFile(t, folder, step.name, step.text)
		for line := ""; !strings.Contains(line, step.logged); {
			select {
			case line = <-logged:
			case <-ctx.Done():
				t.Fatalf("%s was never logged", step.logged)
			}
		}
		if routes := receivers.Routes(); len(routes) != step.routes {
			t.Errorf("after %s the routes are %v", step.logged, routes)
		}
	}
}
