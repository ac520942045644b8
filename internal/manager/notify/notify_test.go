package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

// office is a Notifier on a fake clock, with receivers in memory.
type office struct {
	*testing.T
	folder    string
	receivers *Receivers
	cache     *runcache.Cache
	began     time.Time
	version   int
	stop      func()

	mu sync.Mutex
	// answer is called with the number of requests before this one.
	answer     func(w http.ResponseWriter, r *http.Request, earlier int)
	requests   []string
	recorded   []string
	recordErrs []error
}

var noticeID = regexp.MustCompile(`run-\w+-\d+`)

func (o *office) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	o.mu.Lock()
	earlier, answer := len(o.requests), o.answer
	o.requests = append(o.requests, fmt.Sprintf("%s %s at %.0fs", strings.TrimSuffix(r.URL.Host, ".test"), bytes.Join(noticeID.FindAll(body, -1), []byte("+")), time.Since(o.began).Seconds()))
	o.mu.Unlock()
	recorder := httptest.NewRecorder()
	answer(recorder, r, earlier)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func (o *office) record(_ context.Context, _ types.NamespacedName, pushed agentrun.Pushed) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.recordErrs) > 0 {
		err, o.recordErrs = o.recordErrs[0], o.recordErrs[1:]
		return err
	}
	o.recorded = append(o.recorded, fmt.Sprintf("%s %s-%d", pushed.Receiver, pushed.Run, pushed.Number))
	return nil
}

func (o *office) start() {
	ctx, cancel := context.WithCancel(o.Context())
	notifier := &Notifier{Receivers: o.receivers, Cache: o.cache, Record: o.record}
	stopped := make(chan error)
	go func() { stopped <- notifier.Start(ctx) }()
	o.stop = func() { cancel(); <-stopped }
	synctest.Wait()
}

// ends has a run queue one more notification.
func (o *office) ends(name string, receivers ...string) {
	run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID("run-" + name)}}
	if known := o.cache.Get(types.NamespacedName{Name: name}); known != nil {
		run = known.DeepCopy()
	}
	o.version++
	run.ResourceVersion = strconv.Itoa(o.version)
	outbox := &run.Status.Ledger.Outbox
	outbox.Queued++
	outbox.Pending = append(outbox.Pending, v1.PendingNotification{
		Number: outbox.Queued, Receivers: receivers, Notification: v1.Notification{Kind: v1.NotifySuccess, Time: metav1.Now()},
	})
	o.cache.Set(run)
	synctest.Wait()
}

func (o *office) configure(file string) {
	writeFile(o.T, o.folder, FileName, file)
	o.receivers.reload()
}

func (o *office) after(length time.Duration, list *[]string, want ...string) {
	o.Helper()
	time.Sleep(length)
	synctest.Wait()
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Equal(*list, want) {
		o.Errorf("after %v: got %q, want %q", time.Since(o.began), *list, want)
	}
}

// answers gives these statuses with a Retry-After, and then 200.
func (o *office) answers(retryAfter string, statuses ...int) {
	o.answer = func(w http.ResponseWriter, _ *http.Request, earlier int) {
		if earlier < len(statuses) {
			w.Header().Set("Retry-After", retryAfter)
			w.Header().Set("Location", "https://elsewhere.test")
			w.WriteHeader(statuses[earlier])
		}
	}
}

func (o *office) stalls(host string) {
	o.answer = func(_ http.ResponseWriter, r *http.Request, _ int) {
		if r.URL.Host == host {
			<-r.Context().Done()
		}
	}
}

var deliveryRules = map[string]func(*office){
	"each receiver is told once, in order": func(o *office) {
		o.ends("a", "hook")
		o.ends("a", "hook")
		o.after(time.Hour, &o.requests, "hook run-a-1 at 0s", "hook run-a-2 at 0s")
		o.after(0, &o.recorded, "hook run-a-1", "hook run-a-2")
	},
	"Slack gets one message a second": func(o *office) {
		o.ends("a", "team")
		o.ends("b", "team")
		o.after(time.Hour, &o.requests, "slack run-a-1 at 0s", "slack run-b-1 at 1s")
	},
	"a burst reaches Slack in few messages": func(o *office) {
		for i := range 5000 {
			o.ends(fmt.Sprint(i), "team")
		}
		time.Sleep(501 * time.Second)
		synctest.Wait()
		if len(o.requests) != 501 || len(o.recorded) != 5000 || strings.Count(strings.Join(o.requests, " "), "run-") != 5000 {
			o.Errorf("%d requests settled %d", len(o.requests), len(o.recorded))
		}
	},
	"a message that is refused loses none of those in it": func(o *office) {
		o.answers("9", http.StatusOK, http.StatusRequestEntityTooLarge)
		for _, name := range []string{"a", "b", "c"} {
			o.ends(name, "team")
		}
		o.after(time.Hour, &o.requests, "slack run-a-1 at 0s", "slack run-b-1+run-c-1 at 1s", "slack run-c-1 at 10s", "slack run-b-1 at 11s")
	},
	"Retry-After holds back all of a receiver's, even when the file changes": func(o *office) {
		o.answers("90", http.StatusTooManyRequests)
		o.ends("a", "hook")
		o.ends("b", "hook")
		o.configure(goodFile)
		o.after(time.Hour, &o.requests, "hook run-a-1 at 0s", "hook run-a-1 at 90s", "hook run-b-1 at 90s")
	},
	"a redirect is not followed": func(o *office) {
		o.answers("5", http.StatusTemporaryRedirect)
		o.ends("a", "hook")
		o.after(time.Hour, &o.requests, "hook run-a-1 at 0s", "hook run-a-1 at 5s")
	},
	"what a receiver refuses for good is not sent again": func(o *office) {
		o.answers("", http.StatusGone)
		o.ends("a", "hook")
		o.after(time.Hour, &o.requests, "hook run-a-1 at 0s")
		o.after(0, &o.recorded, "hook run-a-1")
	},
	"a receiver that hangs holds up no other": func(o *office) {
		o.stalls("slack.test")
		o.ends("a", "team", "hook")
		o.after(0, &o.recorded, "hook run-a-1")
	},
	"one that always fails holds up no other run, and is given up after a day": func(o *office) {
		o.answer = func(w http.ResponseWriter, r *http.Request, _ int) {
			if r.Header.Get("webhook-id") == "run-a-1" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}
		o.ends("a", "hook")
		o.ends("a", "hook")
		o.ends("b", "hook")
		o.after(23*time.Hour, &o.recorded, "hook run-b-1")
		o.after(2*time.Hour, &o.recorded, "hook run-b-1", "hook run-a-1", "hook run-a-2")
	},
	"a new leader sends what was under way, with the same id": func(o *office) {
		o.stalls("hook.test")
		o.ends("a", "hook")
		o.stop()
		o.answers("")
		o.start()
		o.after(time.Hour, &o.requests, "hook run-a-1 at 0s", "hook run-a-1 at 0s")
		o.after(0, &o.recorded, "hook run-a-1")
	},
	"a run that is deleted meanwhile is still told of": func(o *office) {
		o.answers("5", http.StatusServiceUnavailable)
		o.ends("a", "hook")
		o.cache.Delete(types.NamespacedName{Name: "a"})
		o.after(time.Hour, &o.requests, "hook run-a-1 at 0s", "hook run-a-1 at 5s")
	},
	"an API server that fails costs no second request": func(o *office) {
		o.recordErrs = []error{errors.New("down"), errors.New("down")}
		o.ends("a", "hook")
		o.after(time.Hour, &o.requests, "hook run-a-1 at 0s")
		o.after(0, &o.recorded, "hook run-a-1")
	},
	"a receiver that another replica knew first gets its own once it is known here": func(o *office) {
		o.ends("a", "new")
		o.after(time.Minute, &o.recorded)
		o.configure(strings.Replace(goodFile, "name: hook", "name: new", 1))
		o.after(0, &o.requests, "hook run-a-1 at 60s")
	},
	"a receiver that was removed is given up": func(o *office) {
		o.ends("a", "removed")
		o.after(20*time.Minute, &o.recorded, "removed run-a-1")
	},
	"a manager that starts on a bad file keeps everything until that is mended": func(o *office) {
		o.stop()
		o.configure("receivers: {")
		o.receivers = ReadReceivers(o.folder, logr.Discard())
		o.start()
		o.ends("a", o.receivers.Routes()[0].Receiver)
		o.after(time.Hour, &o.recorded)
		o.configure(goodFile)
		o.after(0, &o.recorded, agentrun.UnknownReceivers+" run-a-1")
	},
}

func TestDelivery(t *testing.T) {
	t.Cleanup(func() { httpClient.Transport = nil })
	for name, rule := range deliveryRules {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := &office{T: t, folder: t.TempDir(), cache: runcache.New(), began: time.Now()}
				httpClient.Transport = o
				writeFile(t, o.folder, FileName, goodFile)
				o.receivers = ReadReceivers(o.folder, logr.Discard())
				o.answers("")
				o.start()
				rule(o)
				o.stop()
			})
		})
	}
}

func TestAFailureNamesItsCauseButNotTheReceiver(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.Path, http.StatusNotFound) })
	plain, untrusted, closed := httptest.NewServer(echo), httptest.NewTLSServer(echo), httptest.NewServer(echo)
	defer plain.Close()
	defer untrusted.Close()
	closed.Close()
	for want, server := range map[string]*httptest.Server{"404 Not Found": plain, "certificate": untrusted, "refused": closed} {
		err := (&receiver{url: server.URL + "/" + hidden, format: slack{}}).send(t.Context(), question("")).err
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, hidden) || strings.Contains(text, "127.0.0.1") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
