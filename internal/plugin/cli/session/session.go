// Package session gives every verb its streams, its namespace and its clients.
package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
)

// Session is one invocation of the plugin. It touches no kubeconfig until it is asked to.
type Session struct {
	genericiooptions.IOStreams
	// Kubectl holds kubectl's own flags.
	Kubectl *genericclioptions.ConfigFlags
	// GatewayOptions say where the gateway is.
	GatewayOptions viewer.Options
	// Client returns the client of the API server.
	Client func() (client.WithWatch, error)
}

// New returns a session on these streams.
func New(streams genericiooptions.IOStreams) *Session {
	s := &Session{IOStreams: streams, Kubectl: genericclioptions.NewConfigFlags(true)}
	s.Client = sync.OnceValues(s.newClient)
	return s
}

// AddFlags adds the flags that every verb has.
func (s *Session) AddFlags(flags *pflag.FlagSet) {
	s.Kubectl.AddFlags(flags)
	flags.StringVar(&s.GatewayOptions.Address, "gateway", os.Getenv("AGENTRUN_GATEWAY"),
		"The gateway's HOST:PORT, to reach it without a port-forward. The default is $AGENTRUN_GATEWAY")
	flags.StringVar(&s.GatewayOptions.Namespace, "operator-namespace", viewerenv.Namespace, "The namespace that the operator runs in")
}

// Namespace returns that of -n, or else of the context.
func (s *Session) Namespace() (string, error) {
	namespace, _, err := s.Kubectl.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// Config returns how to reach the API server.
func (s *Session) Config() (*rest.Config, error) {
	config, err := s.Kubectl.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.WarningHandler = rest.NewWarningWriter(s.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

// Gateway returns a new client of the gateway.
func (s *Session) Gateway(ctx context.Context) (*viewer.Client, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	options := s.GatewayOptions
	if dir := *s.Kubectl.CacheDir; dir != "" {
		options.PackCache = filepath.Join(dir, "agentrun", "packs")
	}
	return viewer.New(ctx, config, options)
}

// Scheme returns the kinds that the plugin works with.
var Scheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme)); err != nil {
		panic(err)
	}
	return scheme
})

func (s *Session) newClient() (client.WithWatch, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	// The kinds are known, which saves every command the round trips of discovery.
	kinds := meta.NewDefaultRESTMapper(nil)
	for kind := range Scheme().AllKnownTypes() {
		kinds.Add(kind, meta.RESTScopeNamespace)
	}
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	kinds.Add(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"), meta.RESTScopeRoot)
	kinds.Add(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"), meta.RESTScopeRoot)
	cluster, err := client.NewWithWatch(config, client.Options{Scheme: Scheme(), Mapper: kinds, FieldOwner: "kubectl-agentrun"})
	if err != nil {
		return nil, err
	}
	return steer.Signed(cluster), nil
}
