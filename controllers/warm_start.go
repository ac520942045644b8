package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// choiceLifetime frees a pod whose run has chosen it, and never taken it.
const choiceLifetime = time.Minute

// warmChoices keeps runs that start together from choosing the same pod. It only saves
// cold starts: the pod's optimistic lock settles who gets it.
type warmChoices struct {
	mu    sync.Mutex
	byPod map[types.UID]warmChoice
}

type warmChoice struct {
	run types.UID
	at  time.Time
}

// choose returns the first of pods that no other run has chosen, or "".
func (c *warmChoices) choose(run types.UID, pods []agentrun.WarmPod, now time.Time) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byPod == nil {
		c.byPod = map[types.UID]warmChoice{}
	}
	maps.DeleteFunc(c.byPod, func(_ types.UID, choice warmChoice) bool {
		return choice.run == run || now.Sub(choice.at) > choiceLifetime
	})
	for _, pod := range pods {
		if _, chosen := c.byPod[pod.UID]; !chosen {
			c.byPod[pod.UID] = warmChoice{run, now}
			return pod.Name
		}
	}
	return ""
}

// pools returns a namespace's templates that keep warm pods. They must not be changed.
func (r *Runs) pools(ctx context.Context, namespace string) ([]*v1.AgentTemplate, error) {
	var templates v1.AgentTemplateList
	err := r.Client.List(ctx, &templates, client.InNamespace(namespace), client.MatchingFields{hasPoolIndex: "true"}, client.UnsafeDisableDeepCopy)
	return pointersTo(templates.Items), err
}

// chooseWarmPod gives the execution that plan begins a warm pod of any template, if one
// fits. If none does, and the run's own template has a pool, it says why.
func (r *Runs) chooseWarmPod(ctx context.Context, node *agentrun.Node, plan *agentrun.Plan) {
	run, settings := node.Run, plan.Status.Settings
	// A cache that cannot be read gives a cold start.
	templates, _ := r.pools(ctx, run.Namespace)
	if len(templates) == 0 {
		return
	}
	cause := agentrun.NeedsOwnPod(run)
	if fingerprint, err := r.Pods.Fingerprint(settings); err == nil && cause == "" {
		if name := r.warmChoices.choose(run.UID, r.preparedPods(ctx, templates, fingerprint), r.Clock.Now()); name != "" {
			plan.TakeWarmPod(name)
			return
		}
	}
	name := cmp.Or(run.Spec.TemplateName, node.Root().Run.Spec.TemplateName, v1.DefaultTemplateName)
	i := slices.IndexFunc(templates, func(template *v1.AgentTemplate) bool { return template.Name == name })
	if i < 0 {
		return
	}
	if differences := r.Pods.Differences(settings, &templates[i].Spec.Settings); cause == "" && len(differences) > 0 {
		cause = fmt.Sprintf("the run's pod differs from those of the template %q in %s", name, strings.Join(differences, ", "))
	}
	plan.StartCold(cmp.Or(cause, fmt.Sprintf("the template %q has no warm pod ready", name)))
}

// preparedPods returns the oldest first, since those are the next to be replaced.
func (r *Runs) preparedPods(ctx context.Context, templates []*v1.AgentTemplate, fingerprint string) (prepared []agentrun.WarmPod) {
	for _, template := range templates {
		var pods corev1.PodList
		_ = r.Client.List(ctx, &pods, client.InNamespace(template.Namespace), client.MatchingFields{podPoolIndex: string(template.UID)}, client.UnsafeDisableDeepCopy)
		for i := range pods.Items {
			if pod := workerpod.ObserveWarm(&pods.Items[i]); pod.IsOf(template) && pod.IsPrepared() && pod.Fingerprint == fingerprint {
				prepared = append(prepared, pod)
			}
		}
	}
	slices.SortStableFunc(prepared, func(a, b agentrun.WarmPod) int { return a.PreparedAt.Compare(b.PreparedAt) })
	return prepared
}

// takeWarmPod makes the run the owner of the pod that its status names, or says why it never will be.
func (r *Runs) takeWarmPod(ctx context.Context, node *agentrun.Node) (*agentrun.Fault, error) {
	run := node.Run
	key := sibling(run, run.Status.Execution.PodName)
	pod, err := getIfExists[corev1.Pod](ctx, r.Client, key)
	for live := false; err == nil; live = true {
		if pod != nil && metav1.IsControlledBy(pod, run) {
			return nil, nil
		}
		if r.isOnOffer(ctx, pod) {
			taken := pod.DeepCopy()
			r.Pods.Take(taken, node)
			err = r.Client.Patch(ctx, taken, client.MergeFromWithOptions(pod, client.MergeFromWithOptimisticLock{}))
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return workerpod.Refusal(err), err
			}
		} else if live {
			return &agentrun.Fault{Message: "it has stopped, or another run has taken it"}, nil
		}
		pod, err = getIfExists[corev1.Pod](ctx, r.Live, key)
	}
	return nil, err
}

func (r *Runs) isOnOffer(ctx context.Context, pod *corev1.Pod) bool {
	template, _ := r.poolOf(ctx, r.Client, pod)
	return template != nil && workerpod.ObserveWarm(pod).IsPrepared()
}

// poolOf returns the template whose pool has pod, or nil.
func (r *Runs) poolOf(ctx context.Context, reader client.Reader, pod *corev1.Pod) (*v1.AgentTemplate, error) {
	if pod == nil {
		return nil, nil
	}
	name, uid := workerpod.PoolOf(pod)
	if uid == "" {
		return nil, nil
	}
	template, err := getIfExists[v1.AgentTemplate](ctx, reader, sibling(pod, name))
	if template == nil || template.UID != uid || !workerpod.ObserveWarm(pod).IsOf(template) {
		return nil, err
	}
	return template, nil
}
