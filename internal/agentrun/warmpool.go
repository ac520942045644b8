package agentrun

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	// warmLifetime bounds how long a pod holds a Secret's old value, and how much it has to fetch.
	warmLifetime = 30 * time.Minute
	// preparePatience is as long as other pods wait for the one that installs.
	preparePatience = time.Hour

	firstWarmBackoff = 10 * time.Second
	maxWarmBackoff   = 10 * time.Minute

	reasonPrepared      = "Prepared"
	reasonPreparing     = "Preparing"
	reasonPrepareFailed = "PrepareFailed"
)

// WarmPod is a pod of a template's pool that no run has taken.
type WarmPod struct {
	Pod
	Name string
	// Fingerprint is the same for pods that can stand in for each other.
	Fingerprint string
	Created     time.Time
	// PreparedAt is zero until the pod waits for a run.
	PreparedAt time.Time
	// Failures counts the pods in a row that failed to prepare before this one.
	Failures int32
}

// WarmReplicas is how many pods a template keeps prepared.
func WarmReplicas(template *v1.AgentTemplate) int {
	return int(cmp.Or(template.Spec.Warm, &v1.WarmPool{}).Replicas)
}

// IsOf reports whether the pod is one that the operator made for template, and is still going.
func (p WarmPod) IsOf(template *v1.AgentTemplate) bool {
	return slices.Contains(template.Status.WarmPods, p.UID) && p.IsLive()
}

// IsLive is false once the pod has stopped, or is being stopped.
func (p WarmPod) IsLive() bool { return p.Loss == nil && !p.Deleting && !p.Finished }

// IsPrepared reports whether the pod has begun to wait for a run.
func (p WarmPod) IsPrepared() bool { return !p.PreparedAt.IsZero() }

// PoolPlan is what follows for a template's pool. Pods are deleted before any is created.
type PoolPlan struct {
	Delete []WarmPod
	// Create holds the Failures of each pod to create.
	Create []int32
	// RevisitAt is when time alone will change the plan. Zero means never.
	RevisitAt time.Time

	now      time.Time
	replicas int
	kept     []WarmPod
	fault    *Fault
}

// DecidePool brings a template's pods to its warm.replicas. Those that it needs have the
// fingerprint, which is empty if no pod can be built from the template.
func DecidePool(template *v1.AgentTemplate, fingerprint string, pods []WarmPod, now time.Time) *PoolPlan {
	plan := &PoolPlan{now: now}
	if fingerprint != "" {
		plan.replicas = WarmReplicas(template)
	}
	// Of too many, those that are prepared stay, and of those the youngest.
	pods = slices.Clone(pods)
	slices.SortFunc(pods, func(a, b WarmPod) int { return cmp.Or(b.PreparedAt.Compare(a.PreparedAt), cmp.Compare(a.Name, b.Name)) })
	var old []WarmPod
	for _, pod := range pods {
		switch fault := plan.failure(pod); {
		case pod.Deleting:
		case pod.Fingerprint != fingerprint || !slices.Contains(template.Status.WarmPods, pod.UID) || plan.missing() == 0 && !pod.IsPrepared():
			plan.Delete = append(plan.Delete, pod)
		case fault != nil:
			plan.retry(pod, fault)
		case !pod.IsLive() || plan.missing() == 0:
			plan.Delete = append(plan.Delete, pod)
		case pod.IsPrepared() && plan.reached(pod.PreparedAt.Add(warmLifetime)):
			old = append(old, pod)
		default:
			plan.kept, plan.fault = append(plan.kept, pod), cmp.Or(plan.fault, pod.Fault)
			plan.reached(pod.LookAgainAt)
		}
	}
	plan.Create = append(plan.Create, make([]int32, plan.missing())...)
	// An old pod serves until a new one is prepared, so that the pool does not run dry.
	for _, pod := range old {
		if plan.ready() < plan.replicas && !plan.reached(pod.PreparedAt.Add(2*warmLifetime)) {
			plan.kept = append(plan.kept, pod)
		} else {
			plan.Delete = append(plan.Delete, pod)
		}
	}
	return plan
}

func (p *PoolPlan) missing() int { return p.replicas - len(p.kept) - len(p.Create) }

func (p *PoolPlan) ready() (count int) {
	for _, pod := range p.kept {
		if pod.IsPrepared() {
			count++
		}
	}
	return count
}

// failure says why a pod will never be prepared. An eviction is none.
func (p *PoolPlan) failure(pod WarmPod) *Fault {
	switch {
	case pod.IsPrepared() || pod.Loss != nil && pod.Loss.Disruption:
		return nil
	case pod.Fault != nil && pod.Fault.Final:
		return pod.Fault
	case pod.Loss != nil:
		return &Fault{Reason: reasonPrepareFailed, Message: pod.Loss.Message}
	case p.reached(pod.Created.Add(preparePatience)):
		return cmp.Or(pod.Fault, &Fault{Reason: reasonPrepareFailed, Message: "it was not prepared within an hour"})
	}
	return nil
}

// retry replaces a pod that has failed. It stays until its back-off is over, for its log.
func (p *PoolPlan) retry(pod WarmPod, fault *Fault) {
	p.fault = &Fault{Reason: fault.Reason, Message: pod.Name + ": " + fault.Message}
	if p.reached(pod.Created.Add(min(firstWarmBackoff<<min(pod.Failures, 16), maxWarmBackoff))) {
		p.Delete, p.Create = append(p.Delete, pod), append(p.Create, pod.Failures+1)
	} else {
		p.kept = append(p.kept, pod)
	}
}

func (p *PoolPlan) reached(instant time.Time) bool { return reached(instant, p.now, &p.RevisitAt) }

// Created notes a pod that was created as planned.
func (p *PoolPlan) Created(pod WarmPod) { p.kept = append(p.kept, pod) }

// Refused notes that the API server has refused one.
func (p *PoolPlan) Refused(fault *Fault) {
	p.fault = fault
	p.reached(p.now.Add(firstWarmBackoff))
}

// Record puts the pool into the template's status, once the plan has been carried out.
func (p *PoolPlan) Record(template *v1.AgentTemplate) {
	status := &template.Status
	status.WarmReady, status.WarmPods = int32(p.ready()), nil
	for _, pod := range p.kept {
		status.WarmPods = append(status.WarmPods, pod.UID)
	}
	slices.Sort(status.WarmPods)
	if p.replicas == 0 {
		meta.RemoveStatusCondition(&status.Conditions, v1.TemplateWarm)
		return
	}
	condition := metav1.Condition{
		Type: v1.TemplateWarm, Status: metav1.ConditionFalse, ObservedGeneration: template.Generation, LastTransitionTime: metav1.NewTime(p.now),
		Reason: reasonPreparing, Message: fmt.Sprintf("%d of %d pods are prepared", p.ready(), p.replicas),
	}
	isRetry := func(pod WarmPod) bool { return pod.Failures > 0 && !pod.IsPrepared() }
	switch last := meta.FindStatusCondition(status.Conditions, v1.TemplateWarm); {
	case p.fault != nil:
		condition.Reason, condition.Message = p.fault.Reason, line(p.fault.Message)
	case last != nil && slices.ContainsFunc(p.kept, isRetry):
		// The last failure stands until the next attempt is over.
		condition.Reason, condition.Message = last.Reason, last.Message
	case p.ready() == p.replicas:
		condition.Status, condition.Reason = metav1.ConditionTrue, reasonPrepared
	}
	meta.SetStatusCondition(&status.Conditions, condition)
}
