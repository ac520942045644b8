package workerpod

import (
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// limitRange is what a namespace has said of the requests that the operator chose.
type limitRange struct {
	minimum corev1.ResourceList
	// boundsRatio says that a request must be close to its limit.
	boundsRatio bool
}

var belowMinimum = regexp.MustCompile(`minimum (\S+) usage per Container is ([0-9.]+[a-zA-Z]*)`)

// FitLimitRange returns options whose own requests meet the LimitRange behind a pod's refusal,
// and false if no LimitRange is behind it. What a run asks for itself stays as it is.
func (o Options) FitLimitRange(refusal error) (Options, bool) {
	o.limitRange = limitRange{minimum: corev1.ResourceList{}, boundsRatio: strings.Contains(refusal.Error(), "limit to request ratio")}
	for _, match := range belowMinimum.FindAllStringSubmatch(refusal.Error(), -1) {
		if minimum, err := resource.ParseQuantity(match[2]); err == nil {
			o.limitRange.minimum[corev1.ResourceName(match[1])] = minimum
		}
	}
	return o, len(o.limitRange.minimum) > 0 || o.limitRange.boundsRatio
}

// requests are small, since most pods are waiting.
func (o Options) requests(memory string) corev1.ResourceList {
	requests := corev1.ResourceList{}
	if o.limitRange.boundsRatio {
		// Kubernetes then takes the namespace's default, or the limit.
		return requests
	}
	for name, quantity := range map[corev1.ResourceName]string{corev1.ResourceCPU: "5m", corev1.ResourceMemory: memory} {
		requests[name] = resource.MustParse(quantity)
		if minimum := o.limitRange.minimum[name]; minimum.Cmp(requests[name]) > 0 {
			requests[name] = minimum
		}
	}
	return requests
}

func (o Options) agentResources(own *corev1.ResourceRequirements) corev1.ResourceRequirements {
	resources := corev1.ResourceRequirements{Requests: o.requests("64Mi")}
	if own != nil {
		resources = *own.DeepCopy()
	}
	if resources.Requests.StorageEphemeral().IsZero() && resources.Limits.StorageEphemeral().IsZero() && !o.Site.StorageRequest.IsZero() {
		requests := corev1.ResourceList{corev1.ResourceEphemeralStorage: o.Site.StorageRequest}
		maps.Copy(requests, resources.Requests)
		resources.Requests = requests
	}
	return resources
}

// companionResources are those of a container that the operator puts beside the agent's.
// A quota may demand a request or a limit of every container, so it has each that the agent has.
// They are no more than the agent's, which the namespace has to allow anyway, and its limits no more than most.
func (o Options) companionResources(agent corev1.ResourceRequirements, most corev1.ResourceList) corev1.ResourceRequirements {
	own := corev1.ResourceRequirements{Requests: o.requests("32Mi"), Limits: corev1.ResourceList{}}
	if storage, ok := agent.Requests[corev1.ResourceEphemeralStorage]; ok {
		own.Requests[corev1.ResourceEphemeralStorage] = smaller(storage, resource.MustParse("1Gi"))
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		limit, ok := agent.Limits[name]
		if !ok {
			continue
		}
		request, requested := own.Requests[name]
		if ceiling, ok := most[name]; ok && ceiling.Cmp(request) >= 0 {
			limit = smaller(limit, ceiling)
		}
		if own.Limits[name] = limit; requested {
			own.Requests[name] = smaller(request, limit)
		} else if name == corev1.ResourceEphemeralStorage {
			own.Requests[name] = smaller(limit, resource.MustParse("1Gi"))
		}
	}
	return own
}

// workerCeiling has room for the longest transcript, and for a model request of that size.
func workerCeiling() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("1Gi")}
}

func smaller(a, b resource.Quantity) resource.Quantity {
	if a.Cmp(b) < 0 {
		return a
	}
	return b
}
