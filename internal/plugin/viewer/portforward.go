package viewer

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"agentrun.dev/agentrun/internal/protocol/viewerenv"
)

const dialTimeout = 15 * time.Second

// managers reaches the manager's pods through the API server.
type managers struct {
	config    *rest.Config
	core      typedcorev1.CoreV1Interface
	namespace string
}

// replica is a pod that serves the gateway.
type replica struct {
	pod  string
	port int32
}

// ready returns at least one replica.
func (m managers) ready(ctx context.Context) ([]replica, error) {
	pods, err := m.core.Pods(m.namespace).List(ctx, metav1.ListOptions{LabelSelector: viewerenv.ManagerSelector})
	if err != nil {
		return nil, explainAccess(fmt.Errorf("finding the manager: %w", err), m.namespace)
	}
	var replicas []replica
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, isReady) {
			continue
		}
		for _, container := range pod.Spec.Containers {
			for _, port := range container.Ports {
				if port.Name == viewerenv.PortName {
					replicas = append(replicas, replica{pod.Name, port.ContainerPort})
				}
			}
		}
	}
	if len(replicas) == 0 {
		return nil, fmt.Errorf("no manager pod is ready in the namespace %q", m.namespace)
	}
	return replicas, nil
}

func isReady(condition corev1.PodCondition) bool {
	return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
}

func (m managers) dialAny(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	replicas, err := m.ready(ctx)
	if err != nil {
		return nil, err
	}
	return m.dial(replicas[0])
}

// dial forwards one connection. It opens no local port, which others on this machine could use.
func (m managers) dial(to replica) (net.Conn, error) {
	tunnel, err := m.tunnel(to.pod)
	if err != nil {
		return nil, explainAccess(fmt.Errorf("forwarding a port to the pod %s: %w", to.pod, err), m.namespace)
	}
	open := func(kind string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, strconv.Itoa(int(to.port)))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(header)
	}
	var data httpstream.Stream
	failures, err := open(corev1.StreamTypeError)
	if err == nil {
		data, err = open(corev1.StreamTypeData)
	}
	if err != nil {
		_ = tunnel.Close()
		return nil, fmt.Errorf("forwarding a port to the pod %s: %w", to.pod, err)
	}

	near, far := net.Pipe()
	// Whatever goes wrong here, the user of the connection sees it closed.
	hangUp := func() { _, _ = far.Close(), tunnel.Close() }
	go func() { _, _ = io.Copy(far, data); hangUp() }()
	go func() { _, _ = io.Copy(data, far); hangUp() }()
	go func() {
		if n, _ := io.Copy(io.Discard, failures); n > 0 {
			hangUp()
		}
	}()
	return near, nil
}

// tunnel tries WebSockets and then SPDY, as kubectl does.
func (m managers) tunnel(pod string) (httpstream.Connection, error) {
	address := m.core.RESTClient().Post().Namespace(m.namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, m.config)
	if err != nil {
		return nil, err
	}
	roundTripper, upgrader, err := spdy.RoundTripperFor(m.config)
	if err != nil {
		return nil, err
	}
	legacy := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: roundTripper}, http.MethodPost, address)
	tunnel, _, err := portforward.NewFallbackDialerForStreaming(websocket, legacy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return tunnel, err
}
