//go:build e2e

package network

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/netpolicy"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

// enforce starts the firewall, unless the cluster has an enforcer of its own.
func enforce(t *testing.T) {
	path := harness.Hack(t, "firewall.sh")
	if path == "" {
		return
	}
	firewall := exec.Command(path)
	firewall.Stderr = os.Stderr
	expect.NoError(t, firewall.Start())
	t.Cleanup(func() {
		expect.NoError(t, firewall.Process.Signal(syscall.SIGTERM))
		expect.NoError(t, firewall.Wait())
	})
}

// probe is a namespace in which pods try to connect.
type probe struct{ *harness.Namespace }

// becomes waits until a pod can, or cannot, connect. An enforcer takes a moment to follow a change.
func (p probe) becomes(reachable bool, pod *corev1.Pod, address, why string) {
	p.Eventually(why, func() bool {
		host, port, _ := strings.Cut(address, ":")
		output, _ := p.TryKubectl("", "exec", pod.Name, "--", "bash", "-c",
			fmt.Sprintf("timeout 2 bash -c '</dev/tcp/%s/%s' && echo outcome=true || echo outcome=false", host, port))
		return strings.Contains(output, fmt.Sprint("outcome=", reachable))
	})
}

func (p probe) worker(name string, network *v1.Network) *corev1.Pod {
	settings := harness.Script("agentrun wait")
	settings.Network = network
	p.Run(name, v1.AgentRunSpec{Prompt: "go", Settings: settings})
	pod := p.Pod(p.Await(name, harness.Phase(v1.PhaseWaitingForEvents)))
	p.Eventually(name+" has an address", func() bool { return p.Get(pod.Name, pod) && pod.Status.PodIP != "" })
	return pod
}

func (p probe) hasEgressPolicy() bool {
	return p.Get(netpolicy.EgressName, &networkingv1.NetworkPolicy{})
}

func TestOperatorClosesWorkersAndNeverOpensANamespace(t *testing.T) {
	enforce(t)
	p := probe{harness.New(t)}
	// The test's own host stands in for a metadata service. Nothing is sent to a real one.
	listener, err := net.Listen("tcp", ":0")
	expect.NoError(t, err)
	defer listener.Close()
	standIn, manager := p.Address(listener.Addr()), p.Manager()
	if net.ParseIP(p.Host) == nil {
		t.Skipf("a NetworkPolicy cannot name the host %s", p.Host)
	}
	manager.SetFlags("--extra-metadata-addresses=" + p.Host + "/32")
	elsewhere := p.ManagerPods()[0].Status.PodIP + ":8081"

	plain, trusted := p.worker("plain", nil), p.worker("trusted", &v1.Network{CloudMetadata: new(true)})
	p.becomes(false, plain, standIn, "a worker cannot reach the metadata address")
	p.becomes(true, trusted, standIn, "network.cloudMetadata lets a worker reach it")
	p.becomes(true, plain, elsewhere, "a worker reaches other pods")
	p.becomes(true, plain, "agentrun-gateway."+harness.ManagerNamespace+".svc:443", "a worker resolves names, and reaches Services")

	health := fmt.Sprint(":", workerenv.HealthPort)
	p.becomes(true, plain, "127.0.0.1"+health, "a worker listens for the kubelet")
	p.becomes(false, trusted, plain.Status.PodIP+health, "no pod can connect to a worker")

	closed := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "deny-by-default"},
		Spec:       networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}},
	}
	p.Create(closed)
	p.becomes(false, plain, elsewhere, "a later policy of the namespace binds a worker")
	expect.Equal(t, "whether our egress policy stands beside it", p.hasEgressPolicy(), false)
	p.Delete(closed)
	p.Eventually("our egress policy is back", p.hasEgressPolicy)
	p.becomes(true, plain, elsewhere, "the worker reaches other pods again")
	p.becomes(false, plain, standIn, "the metadata address is blocked again")

	manager.SetFlags("--extra-metadata-addresses="+p.Host+"/32", "--block-cloud-metadata=false")
	p.becomes(true, plain, standIn, "the administrator's switch withdraws the rule")
}

func TestANamespaceWithItsOwnEgressPolicyNeverGetsOurRule(t *testing.T) {
	p := probe{harness.New(t)}
	p.Create(&networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "own"},
		Spec: networkingv1.NetworkPolicySpec{
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress:      []networkingv1.NetworkPolicyEgressRule{{}},
		},
	})
	p.worker("a", nil)
	expect.Equal(t, "whether there is an egress policy of ours", p.hasEgressPolicy(), false)
	expect.Equal(t, "whether there is an ingress policy of ours", p.Get(netpolicy.IngressName, &networkingv1.NetworkPolicy{}), true)
}
