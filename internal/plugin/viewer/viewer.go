// Package viewer is a person's client of the gateway. It verifies the gateway against
// its published CA, and shows it a key that the API server vouches for.
package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"connectrpc.com/connect"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// BaseURL is what a Connect client over a Client takes. The Client decides where it leads.
const BaseURL = "https://agentrun-gateway"

// Options say where the gateway is.
type Options struct {
	// Namespace is the operator's. Empty means the usual one.
	Namespace string
	// Address is the gateway's HOST:PORT or https URL. Empty means a port-forward.
	Address string
	// PackCache is the folder in which downloads are kept. Empty means none.
	PackCache string
}

// Client reaches the gateway, and connects anew whenever it has to. It is a
// connect.HTTPClient, for any service there. It is safe for concurrent use.
type Client struct {
	*http.Client
	Options
	trust    map[string]string
	signIn   *signIn
	managers managers
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// New reads the gateway's CA from the cluster of config. The first call connects.
func New(ctx context.Context, config *rest.Config, options Options) (*Client, error) {
	core, coreErr := corev1.NewForConfig(config)
	users, err := authenticationclient.NewForConfig(config)
	if err := errors.Join(coreErr, err); err != nil {
		return nil, err
	}
	namespace := cmp.Or(options.Namespace, viewerenv.Namespace)
	published, err := core.ConfigMaps(namespace).Get(ctx, viewerenv.TrustConfigMap, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("no operator has started in the namespace %q: %w", namespace, err)
	case err != nil:
		return nil, explainAccess(fmt.Errorf("reading the gateway's CA: %w", err), namespace)
	case published.Data[viewerenv.CAKey] == "":
		// Without it, any CA that this machine trusts would do.
		return nil, fmt.Errorf("the ConfigMap %s/%s holds no CA: restart the manager", namespace, published.Name)
	}

	client := &Client{Options: options, trust: published.Data, signIn: &signIn{api: users, namespace: namespace}, managers: managers{config, core, namespace}}
	dial := client.managers.dialAny
	if options.Address != "" {
		if dial, err = direct(options.Address); err != nil {
			return nil, err
		}
	}
	client.Client, err = client.over(dial)
	return client, err
}

// over returns an HTTP client that signs in, and trusts only the gateway.
func (c *Client) over(dial dialer) (*http.Client, error) {
	roundTripper, err := transport.New(&transport.Config{
		TLS:        transport.TLSConfig{CAData: []byte(c.trust[viewerenv.CAKey]), ServerName: c.trust[viewerenv.ServerNameKey]},
		DialHolder: &transport.DialHolder{Dial: dial},
		Proxy:      func(*http.Request) (*url.URL, error) { return nil, nil },
	})
	return &http.Client{Transport: signedIn{c.signIn, roundTripper}}, err
}

func direct(address string) (dialer, error) {
	withScheme := address
	if !strings.Contains(address, "://") {
		withScheme = "https://" + address
	}
	parsed, err := url.Parse(withScheme)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/") != "" {
		return nil, fmt.Errorf("the gateway's address must be HOST:PORT or https://HOST, not %q", address)
	}
	target := net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "443"))
	return func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, target)
	}, nil
}

func viewerService(client connect.HTTPClient) agentrunv1connect.ViewerServiceClient {
	return agentrunv1connect.NewViewerServiceClient(client, BaseURL, connect.WithReadMaxBytes(2*workerenv.MaxRPCBytes))
}

// Reference names a run to the gateway, and no later run of the same name.
func Reference(run metav1.Object) *pb.RunReference {
	return &pb.RunReference{Namespace: run.GetNamespace(), Name: run.GetName(), Uid: string(run.GetUID())}
}

// explainAccess says how to mend a refusal to reach the gateway.
func explainAccess(err error, namespace string) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	return errors.Join(err, fmt.Errorf("an administrator can let you reach the gateway with: kubectl -n %s create rolebinding NAME --role %s --user YOU",
		namespace, viewerenv.AccessRole))
}
