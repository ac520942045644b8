package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const probeDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: probes.bench.agentrun.dev}
spec:
  group: bench.agentrun.dev
  scope: Namespaced
  names: {kind: Probe, plural: probes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// writeBaseline times from the creation of a small custom resource until a watch shows it.
func (b *bench) writeBaseline(ctx context.Context) (timer, error) {
	definition := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(probeDefinition), definition); err != nil {
		return nil, err
	}
	if err := client.IgnoreAlreadyExists(b.Create(ctx, definition)); err != nil {
		return nil, err
	}
	kind := schema.GroupVersionKind{Group: "bench.agentrun.dev", Version: "v1", Kind: "Probe"}
	probes := &unstructured.UnstructuredList{}
	probes.SetGroupVersionKind(kind)
	if err := poll(ctx, func() (bool, error) { return b.List(ctx, probes, client.InNamespace(b.namespace)) == nil, nil }); err != nil {
		return nil, err
	}
	// The API server holds back creations for a definition's first five seconds.
	time.Sleep(5*time.Second - time.Since(definition.GetCreationTimestamp().Time).Truncate(time.Second))
	watch, err := b.Watch(ctx, probes, client.InNamespace(b.namespace))
	if err != nil {
		return nil, err
	}
	return func(i int) (time.Duration, error) {
		probe := &unstructured.Unstructured{}
		probe.SetGroupVersionKind(kind)
		probe.SetNamespace(b.namespace)
		probe.SetName(fmt.Sprint("probe-", i))
		return timeUntil(func() error { return b.Create(ctx, probe) }, func() error {
			if _, open := <-watch.ResultChan(); !open {
				return errors.New("the watch ended")
			}
			return nil
		})
	}, nil
}

// timeUntil times from the start of act until seen returns, which may be before act does.
func timeUntil(act, seen func() error) (time.Duration, error) {
	var took time.Duration
	start := time.Now()
	done := make(chan error, 1)
	go func() {
		err := seen()
		took = time.Since(start)
		done <- err
	}()
	if err := act(); err != nil {
		return 0, err
	}
	err := <-done
	return took, err
}

func (b *bench) barePod(name string, command ...string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: b.meta(name), Spec: corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(1)),
		Containers:                    []corev1.Container{{Name: "main", Image: b.workerImage, Command: command}},
	}}
}

// podBaseline times from the creation of a bare pod until its process runs, which it shows by connecting.
func (b *bench) podBaseline(ctx context.Context) (timer, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", ":0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	script := fmt.Sprintf(": >/dev/tcp/%s; exec sleep 600", strings.Replace(b.address(listener.Addr()), ":", "/", 1))
	return func(i int) (time.Duration, error) {
		pod := b.barePod(fmt.Sprint("bare-", i), "bash", "-c", script)
		return timeUntil(func() error { return b.Create(ctx, pod) }, func() error {
			connection, err := listener.Accept()
			if err != nil {
				return err
			}
			return connection.Close()
		})
	}, nil
}

// podsBaseline times from the creation of many pods at once until all have succeeded.
func (b *bench) podsBaseline(ctx context.Context, count int) timer {
	return func(int) (time.Duration, error) {
		took, err := timeUntil(func() error {
			var creates errgroup.Group
			for i := range count {
				creates.Go(func() error { return b.Create(ctx, b.barePod(fmt.Sprint("bare-", i), "true")) })
			}
			return creates.Wait()
		}, func() error {
			done := sets.New[string]()
			_, err := await(ctx, b, &corev1.PodList{}, func(pod *corev1.Pod) (bool, error) {
				if pod.Status.Phase == corev1.PodSucceeded {
					done.Insert(pod.Name)
				}
				return done.Len() == count, nil
			})
			return err
		})
		return took, errors.Join(err, b.clear(ctx))
	}
}
