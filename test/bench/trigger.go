package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/giteaserver"
	"agentrun.dev/agentrun/test/story"
)

// meteredForge is a real Gitea, behind a proxy that times the calls of its API.
type meteredForge struct {
	*giteaserver.Repository
	url   string
	fault error

	mu       sync.Mutex
	answered []span
}

type span struct{ start, end time.Time }

// busyDuring is how long the forge took over the requests within a span. A listener makes one at a time.
func (f *meteredForge) busyDuring(whole span) (busy time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, request := range f.answered {
		if request.start.After(whole.start) && request.end.Before(whole.end) {
			busy += request.end.Sub(request.start)
		}
	}
	return busy
}

func (*meteredForge) Helper() {}

// Fatalf keeps what the repository's methods have failed at.
func (f *meteredForge) Fatalf(format string, args ...any) {
	f.fault = errors.Join(f.fault, fmt.Errorf(format, args...))
}

func (b *bench) startForge() (*meteredForge, error) {
	gitea, err := giteaserver.Start(b.host, 50)
	if err != nil {
		return nil, err
	}
	forge := &meteredForge{}
	forge.Repository = gitea.NewRepository(forge)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(gitea.URL, "http://")})
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		egress.FullDuplex(proxy).ServeHTTP(w, r)
		forge.mu.Lock()
		defer forge.mu.Unlock()
		forge.answered = append(forge.answered, span{start, time.Now()})
	})}
	b.cleanUps = append(b.cleanUps, func(context.Context) error {
		gitea.Close()
		return server.Close()
	})
	listener, err := net.Listen("tcp", net.JoinHostPort(b.host, "0"))
	if err != nil {
		return nil, err
	}
	go func() { _ = server.Serve(listener) }()
	forge.url = strings.Replace(forge.URL(), gitea.URL, "http://"+listener.Addr().String(), 1)
	return forge, forge.fault
}

// listen returns the pod of a trigger on a forge, once that is ready.
func (b *bench) listen(ctx context.Context, spec v1.AgentTriggerSpec, token string, settings v1.Settings) (*corev1.Pod, error) {
	spec.Forge.SecretName = "forge"
	secret := &corev1.Secret{ObjectMeta: b.meta("forge"), StringData: map[string]string{"token": token, "webhook-secret": story.WebhookSecret}}
	template, trigger := &v1.AgentTemplate{ObjectMeta: b.meta(v1.DefaultTemplateName), Spec: v1.AgentTemplateSpec{Settings: settings}}, &v1.AgentTrigger{ObjectMeta: b.meta("app"), Spec: spec}
	if err := errors.Join(b.Create(ctx, secret), b.Create(ctx, template), b.Create(ctx, trigger)); err != nil {
		return nil, err
	}
	pod := &corev1.Pod{}
	return pod, poll(ctx, func() (bool, error) {
		if err := b.Get(ctx, b.key("app"), trigger); err != nil || !meta.IsStatusConditionTrue(trigger.Status.Conditions, v1.ConditionReady) {
			return false, err
		}
		err := b.Get(ctx, b.key(trigger.Status.Listener.PodName), pod)
		return pod.Status.PodIP != "", err
	})
}

// stopListening keeps the operator from replacing the listener while the namespace is cleared.
func (b *bench) stopListening(ctx context.Context) {
	// If it fails, so does the clearing.
	_ = b.DeleteAllOf(ctx, &v1.AgentTrigger{}, client.InNamespace(b.namespace))
}

func measureForgeWake(ctx context.Context, b *bench) ([]row, error) {
	defer b.stopListening(ctx)
	write, err := b.writeBaseline(ctx)
	if err != nil {
		return nil, err
	}
	forge, err := b.startForge()
	if err != nil {
		return nil, err
	}
	issue := forge.OpenIssue(forgetest.Writer, "Crash", "")
	forge.Label(issue, "agent")
	run, model := b.newRun("app-1", always(waitForEvents))
	spec := v1.AgentTriggerSpec{Forge: &v1.ForgeTrigger{Type: v1.ForgeGitea, URL: forge.url, PollSeconds: 3600, SettleSeconds: 1}}
	pod, err := b.listen(ctx, spec, forge.Token(), run.Spec.Settings)
	if err = errors.Join(err, forge.fault); err != nil {
		return nil, err
	}
	if _, err := b.awaitRun(ctx, run.Name, waitingAfter(1)); err != nil {
		return nil, err
	}
	// The pause lets the listener finish editing the comment that shows the run's state.
	return compare(row{what: "a comment's webhook → model request, less the forge's answers", baseline: "write", target: 10}, 20, time.Second, func(i int) (time.Duration, error) {
		forge.Comment(forgetest.Writer, issue, "Go on.")
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(workerenv.WebhookPort)), nil)
		if err = errors.Join(err, forge.fault); err != nil {
			return 0, err
		}
		request.Header = forge.SignWebhook(nil, story.WebhookSecret)
		start := time.Now()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		asked, err := model.Await(ctx, i+2)
		if err != nil {
			return 0, err
		}
		took := asked.Time.Sub(start) - forge.busyDuring(span{start, asked.Time})
		_, err = b.awaitRun(ctx, run.Name, waitingAfter(i+2))
		return took, err
	}, write)
}
