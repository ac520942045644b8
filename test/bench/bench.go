package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

const (
	operatorNamespace = "agentrun-system"
	userImage         = "agentrun.test/user:1"
)

// bench is what one line works with.
type bench struct {
	client.WithWatch
	config    *rest.Config
	namespace string
	// host is where pods reach this process.
	host        string
	workerImage string
	models      *modelserver.Server
	program     *harness.Program
	cleanUps    []func(context.Context) error
}

func newBench(ctx context.Context) (*bench, error) {
	b := &bench{program: harness.NewProgram("bench"), host: os.Getenv("AGENTRUN_TEST_HOST")}
	if b.host == "" {
		return nil, errors.New("this puts load on a cluster, so it runs only on the throw-away one: use make bench")
	}
	var err error
	if b.config, err = config.GetConfig(); err != nil {
		return nil, err
	}
	if err := v1.AddToScheme(scheme.Scheme); err != nil {
		return nil, err
	}
	if b.WithWatch, err = client.NewWithWatch(b.config, client.Options{}); err != nil {
		return nil, err
	}
	var manager appsv1.Deployment
	if err := b.Get(ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "agentrun-manager"}, &manager); err != nil {
		return nil, err
	}
	env := manager.Spec.Template.Spec.Containers[0].Env
	b.workerImage = env[slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == "WORKER_IMAGE" })].Value

	if b.models, err = modelserver.Listen(":0"); err != nil {
		return nil, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}
	if err := b.Create(ctx, namespace); err != nil {
		return nil, err
	}
	b.namespace = namespace.Name
	if err := b.Create(ctx, &corev1.Secret{ObjectMeta: b.meta("llm"), StringData: map[string]string{"apiKey": modelserver.Key}}); err != nil {
		return nil, err
	}
	return b, poll(ctx, func() (bool, error) {
		err := b.Get(ctx, b.key("default"), &corev1.ServiceAccount{})
		return err == nil, client.IgnoreNotFound(err)
	})
}

// close waits until the namespace is gone, so that the next line has the machine.
func (b *bench) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lineTimeout)
	defer cancel()
	defer b.program.Close()
	defer b.models.Close()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.namespace}}
	// A template would replace its warm pods.
	errs := []error{b.DeleteAllOf(ctx, &v1.AgentTemplate{}, client.InNamespace(b.namespace)), b.clear(ctx), b.Delete(ctx, namespace)}
	for _, cleanUp := range b.cleanUps {
		errs = append(errs, cleanUp(ctx))
	}
	return errors.Join(append(errs, b.awaitGone(ctx, namespace))...)
}

// clear removes the runs and pods, and waits until their containers have stopped.
func (b *bench) clear(ctx context.Context) error {
	in := client.InNamespace(b.namespace)
	if err := errors.Join(b.DeleteAllOf(ctx, &v1.AgentRun{}, in), b.DeleteAllOf(ctx, &corev1.Pod{}, in)); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		var pods corev1.PodList
		err := b.List(ctx, &pods, in, client.Limit(1))
		return len(pods.Items) == 0, err
	})
}

func (b *bench) awaitGone(ctx context.Context, object client.Object) error {
	return poll(ctx, func() (bool, error) {
		err := b.Get(ctx, client.ObjectKeyFromObject(object), object)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
}

// poll is for set-up and clean-up. Nothing that is timed uses it.
func poll(ctx context.Context, done func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) { return done() })
}

func (b *bench) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: b.namespace, Name: name}
}

func (b *bench) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: b.namespace, Name: name}
}

// address is where pods reach a listener of this process.
func (b *bench) address(listener net.Addr) string {
	return net.JoinHostPort(b.host, strconv.Itoa(listener.(*net.TCPAddr).Port))
}

func (b *bench) kubectl(ctx context.Context, args ...string) (string, error) {
	return output(exec.CommandContext(ctx, "kubectl", append([]string{"--namespace", b.namespace}, args...)...))
}

func output(command *exec.Cmd) (string, error) {
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	return string(out), nil
}
