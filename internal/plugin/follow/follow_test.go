package follow

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// apiServer lists so many runs at version 1, and notes what it is asked and what is made of it.
type apiServer struct {
	client.WithWatch
	runs     int
	refusals int
	watcher  *watch.FakeWatcher
	log      []string
}

func run(name, version string) *v1.AgentRun {
	return &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func (a *apiServer) refusal() error {
	if a.refusals--; a.refusals >= 0 {
		return apierrors.NewUnauthorized("expired")
	}
	return nil
}

func (a *apiServer) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	asked, page := (&client.ListOptions{}).ApplyOptions(options), list.(*v1.AgentRunList)
	a.log, page.ResourceVersion = append(a.log, "list"), "1"
	from, _ := strconv.Atoi(asked.Continue)
	for i := from; i < a.runs; i++ {
		if i == from+int(asked.Limit) {
			page.Continue = strconv.Itoa(i)
			break
		}
		page.Items = append(page.Items, *run(fmt.Sprint("r", i), "1"))
	}
	return a.refusal()
}

func (a *apiServer) Watch(_ context.Context, _ client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	a.log, a.watcher = append(a.log, "watch "+(&client.ListOptions{}).ApplyOptions(options).Raw.ResourceVersion), watch.NewFake()
	return a.watcher, a.refusal()
}

func TestFollowing(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(*apiServer)
		want   string
	}{
		"a watch that ends goes on from its last event": {
			func(a *apiServer) { a.watcher.Delete(run("r0", "5")); a.watcher.Stop() }, "+0 -1, watch 5"},
		"a bookmark moves the watch on, and is no object": {
			func(a *apiServer) { a.watcher.Action(watch.Bookmark, run("", "9")); a.watcher.Stop() }, "watch 9"},
		"a silent watch is followed by a listing": {func(a *apiServer) { a.watcher.Stop() }, "list, +0 -0, watch 1"},
		"a version that has expired is no loss, and what was missed is told": {
			func(a *apiServer) { a.runs = 0; a.watcher.Error(&apierrors.NewResourceExpired("old").ErrStatus) }, "list, +0 -1, watch 1"},
		"a credential that is renewed at a 401 goes on": {
			func(a *apiServer) { a.refusals = 1; a.watcher.Stop() }, "list, lost, list, +0 -0, watch 1"},
		"a credential that stays bad ends it": {func(a *apiServer) { a.refusals = 9; a.watcher.Stop() }, "list, lost, list, expired"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := &apiServer{runs: 1}
				query := Runs(a)
				query.Lost = func(error) { a.log = append(a.log, "lost") }
				go func() {
					err := query.Follow(t.Context(), func(update Update[*v1.AgentRun]) error {
						a.log = append(a.log, fmt.Sprintf("+%d -%d", len(update.Changed), len(update.Deleted)))
						return nil
					})
					a.log = append(a.log, err.Error())
				}()
				synctest.Wait()
				c.happen(a)
				time.Sleep(time.Minute)
				synctest.Wait()
				if got, want := strings.Join(a.log, ", "), "list, +1 -0, watch 1, "+c.want; got != want {
					t.Errorf("got %s\nwant %s", got, want)
				}
			})
		})
	}
}

func TestALongListComesInPagesAndABurstInOneSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &apiServer{runs: 1200}
		go func() {
			_ = Runs(a).Snapshots(t.Context(), time.Second, func(all []*v1.AgentRun) error {
				a.log = append(a.log, strconv.Itoa(len(all)))
				return nil
			})
		}()
		synctest.Wait()
		for i := range 1000 {
			a.watcher.Add(run(fmt.Sprint("new", i), "2"))
		}
		time.Sleep(time.Second)
		synctest.Wait()
		a.watcher.Delete(run("r0", "3"))
		a.watcher.Stop()
		synctest.Wait()
		if want := []string{"list", "list", "list", "1200", "watch 1", "2200", "2199", "watch 3"}; !slices.Equal(a.log, want) {
			t.Errorf("got %q, want %q", a.log, want)
		}
	})
}
