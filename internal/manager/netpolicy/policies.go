// Package netpolicy keeps the NetworkPolicies that close workers' pods to connections, and
// keep them from the cloud's metadata service, where the node's own identity is.
package netpolicy

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
)

// The policies in each namespace that has workers.
const (
	IngressName = "agentrun-no-ingress"
	EgressName  = "agentrun-no-cloud-metadata"
)

// Label on a pod says whether it may reach the metadata addresses. The policies select only pods that have it.
const (
	Label   = "agentrun.dev/cloud-metadata"
	Blocked = "blocked"
	Allowed = "allowed"
)

// LabelValue returns the Label of a pod with these settings.
func LabelValue(settings *v1.Settings) string {
	if settings.Network != nil && ptr.Deref(settings.Network.CloudMetadata, false) {
		return Allowed
	}
	return Blocked
}

// MetadataAddresses are where clouds hand out a node's or a pod's identity.
var MetadataAddresses = []netip.Prefix{
	netip.MustParsePrefix("169.254.0.0/16"),     // AWS, Google, Azure, Oracle and most others
	netip.MustParsePrefix("168.63.129.16/32"),   // Azure's WireServer
	netip.MustParsePrefix("100.100.100.200/32"), // Alibaba
	netip.MustParsePrefix("fd00:ec2::/32"),      // AWS
	netip.MustParsePrefix("fd20:ce::254/128"),   // Google
}

// noIngress allows nothing, so it can never widen what another policy restricts. No policy applies to the kubelet.
func noIngress() *networkingv1.NetworkPolicySpec {
	return &networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: Label, Operator: metav1.LabelSelectorOpExists}}},
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
	}
}

// noMetadata allows all but the blocked addresses, or returns nil if there must be no such policy.
//
// Policies add up, so this one would open a pod that another egress policy restricts. It
// therefore selects no pod that any of the others could, whatever labels that pod has.
func noMetadata(blocked []netip.Prefix, others []networkingv1.NetworkPolicy) *networkingv1.NetworkPolicySpec {
	if len(blocked) == 0 {
		return nil
	}
	pods := metav1.LabelSelector{MatchLabels: map[string]string{Label: Blocked}}
	for _, other := range others {
		if !slices.Contains(other.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			continue
		}
		exclusion, found := exclude(other.Spec.PodSelector)
		if !found {
			return nil
		}
		pods.MatchExpressions = append(pods.MatchExpressions, exclusion)
	}
	return &networkingv1.NetworkPolicySpec{
		PodSelector: pods,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
		Egress: []networkingv1.NetworkPolicyEgressRule{
			{To: []networkingv1.NetworkPolicyPeer{
				// On Cilium an ipBlock matches no pod.
				{NamespaceSelector: &metav1.LabelSelector{}},
				allBut("0.0.0.0/0", blocked),
				allBut("::/0", blocked),
			}},
			// NodeLocal DNS, and some clouds' own, listen on the blocked addresses.
			{Ports: []networkingv1.NetworkPolicyPort{dns(corev1.ProtocolUDP), dns(corev1.ProtocolTCP)}},
		},
	}
}

// plainWorker has the labels that every blocked worker has, and a name that no run can have.
var plainWorker = labels.Set{v1.RunLabel: "Any_Run", Label: Blocked}

var opposites = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
	metav1.LabelSelectorOpIn: metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpNotIn: metav1.LabelSelectorOpIn,
	metav1.LabelSelectorOpExists: metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
}

// exclude returns a requirement that a plain worker meets, and no pod of the selector does.
// There is none if the selector takes a plain worker.
func exclude(selector metav1.LabelSelector) (metav1.LabelSelectorRequirement, bool) {
	var requirements []metav1.LabelSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	for _, requirement := range append(requirements, selector.MatchExpressions...) {
		requirement.Operator = opposites[requirement.Operator]
		opposite, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}})
		if err == nil && opposite.Matches(plainWorker) {
			return requirement, true
		}
	}
	return metav1.LabelSelectorRequirement{}, false
}

func allBut(all string, blocked []netip.Prefix) networkingv1.NetworkPolicyPeer {
	block := &networkingv1.IPBlock{CIDR: all}
	for _, prefix := range blocked {
		if netip.MustParsePrefix(all).Overlaps(prefix) {
			block.Except = append(block.Except, prefix.String())
		}
	}
	return networkingv1.NetworkPolicyPeer{IPBlock: block}
}

func dns(protocol corev1.Protocol) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(53))}
}
