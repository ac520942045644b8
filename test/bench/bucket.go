package main

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/s3server"
)

// measureWakeOnBucket moves the manager to a bucket that takes 20 ms for each request.
func measureWakeOnBucket(ctx context.Context, b *bench) ([]row, error) {
	cluster := harness.Connect(b.program)
	manager := cluster.Manager()
	bucket := s3server.Start(b.program, harness.Hack(b.program, "seaweedfs.sh"))
	bucket.Break("", s3server.Distant(20*time.Millisecond))
	cluster.ForgetStore()
	b.program.Cleanup(cluster.ForgetStore)
	manager.Change(func(spec *appsv1.DeploymentSpec) {
		spec.Replicas = new(int32(1))
		container := &spec.Template.Spec.Containers[0]
		// Any other run on the cluster has its data on the volume.
		container.Args = append(container.Args, "--store-url="+bucket.URL(b.host), "--namespaces="+b.namespace)
		for name, value := range s3server.Env() {
			container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
		}
	})
	return compareWake(ctx, b, "the same, on a bucket that takes 20 ms")
}
