package netpolicy

import (
	"math/rand/v2"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
)

func policy(t *testing.T, kind networkingv1.PolicyType, selector string) networkingv1.NetworkPolicy {
	pods, err := metav1.ParseToLabelSelector(selector)
	expect.NoError(t, err)
	return networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{PodSelector: *pods, PolicyTypes: []networkingv1.PolicyType{kind}}}
}

func selects(t *testing.T, spec *networkingv1.NetworkPolicySpec, pod labels.Set) bool {
	if spec == nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec.PodSelector)
	expect.NoError(t, err)
	return selector.Matches(pod)
}

func TestOurRuleIsWithdrawnOnlyWhereAnotherRestrictsEgress(t *testing.T) {
	worker := labels.Set{v1.RunLabel: "a", Label: Blocked, "team": "web"}
	for _, c := range []struct {
		kind     networkingv1.PolicyType
		selector string
		covered  bool
	}{
		{networkingv1.PolicyTypeIngress, "", true},
		{networkingv1.PolicyTypeEgress, "app=db", true},
		{networkingv1.PolicyTypeEgress, "team=data", true},
		{networkingv1.PolicyTypeEgress, v1.RunLabel + "=b", true},
		{networkingv1.PolicyTypeEgress, "!" + v1.RunLabel, true},
		{networkingv1.PolicyTypeEgress, "", false},
		{networkingv1.PolicyTypeEgress, v1.RunLabel, false},
		{networkingv1.PolicyTypeEgress, "team=web", false},
		{networkingv1.PolicyTypeEgress, "app notin (db)", false},
	} {
		ours := noMetadata(MetadataAddresses, []networkingv1.NetworkPolicy{policy(t, c.kind, c.selector)})
		expect.Equal(t, "whether ours applies beside "+string(c.kind)+" for "+c.selector, selects(t, ours, worker), c.covered)
	}
}

func TestNoPodIsEverSelectedByOurRuleAndAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	requirement := func() string {
		key := pick("team", "app", v1.RunLabel, Label)
		return pick(key, "!"+key, key+"=a", key+"="+Blocked, key+" in (a,b)", key+" notin (b)")
	}
	covered := 0
	for range 2000 {
		others := []networkingv1.NetworkPolicy{
			policy(t, networkingv1.PolicyTypeEgress, requirement()), policy(t, networkingv1.PolicyTypeEgress, requirement()+","+requirement()),
		}
		pod := labels.Set{v1.RunLabel: pick("a", "b", "c"), Label: Blocked, pick("team", "app"): pick("a", "b", "c")}
		if !selects(t, noMetadata(MetadataAddresses, others), pod) {
			continue
		}
		if covered++; selects(t, &others[0].Spec, pod) || selects(t, &others[1].Spec, pod) {
			t.Fatalf("ours opens %v, which one of these restricts: %v", pod, others)
		}
	}
	if covered < 100 {
		t.Errorf("ours applied in only %d cases", covered)
	}
}

func TestOnlyPodsThatAskForItAreSelected(t *testing.T) {
	older, allowed := labels.Set{v1.RunLabel: "a"}, labels.Set{v1.RunLabel: "a", Label: Allowed}
	egress := noMetadata(MetadataAddresses, nil)
	expect.Equal(t, "what selects a pod without the label", []bool{selects(t, noIngress(), older), selects(t, egress, older)}, []bool{false, false})
	expect.Equal(t, "what selects a pod that may reach metadata", []bool{selects(t, noIngress(), allowed), selects(t, egress, allowed)}, []bool{true, false})
	expect.Equal(t, "what is blocked over IPv4", egress.Egress[0].To[1].IPBlock.Except, []string{"169.254.0.0/16", "168.63.129.16/32", "100.100.100.200/32"})
	expect.Equal(t, "what is blocked over IPv6", egress.Egress[0].To[2].IPBlock.Except, []string{"fd00:ec2::/32", "fd20:ce::254/128"})
}
