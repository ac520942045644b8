package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/spending"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/pluginbin"
)

const (
	recordedRuns  = 100_000
	recordedUsers = 40
)

// measureUsage times the verb over a month of records. They are put into the manager's volume, since as many runs would take hours.
func measureUsage(ctx context.Context, b *bench) (rows []row, err error) {
	plugin, err := pluginbin.Path()
	if err != nil {
		return nil, err
	}
	var system corev1.Namespace
	if err := b.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return nil, err
	}
	folder := path.Join(string(system.UID), "usage", b.namespace)
	archive, err := usageArchive(ctx, string(system.UID), b.namespace, folder)
	if err != nil {
		return nil, err
	}
	if err := b.besideManager(ctx, archive, `mkdir -p "$0" && tar -xC "$0"`, path.Join("/store", folder)); err != nil {
		return nil, err
	}
	defer func() {
		err = errors.Join(err, b.besideManager(context.WithoutCancel(ctx), nil, `rm -r "$0"`, path.Join("/store", folder)))
	}()
	return compare(row{what: "kubectl agentrun usage, 100,000 recorded runs", target: 1000}, 10, 0,
		b.timeCommand(ctx, recordedUsers, plugin, "usage", "--by", "user"), nil)
}

// usageArchive has a Book record the runs, a few at a time, and returns what it stored in folder.
func usageArchive(ctx context.Context, cluster, namespace, folder string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "usage-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	bucket, err := store.OpenBucket(ctx, "file://"+dir)
	if err != nil {
		return nil, err
	}
	book := spending.NewBook(store.New(bucket, cluster, store.Limits{}))
	for i := range recordedRuns {
		book.Add(store.Owner{Namespace: namespace, UID: uuid.NewUUID()}, &pb.UsageRecord{
			Day: agentrun.Day(time.Now().AddDate(0, 0, -30*i/recordedRuns)), User: fmt.Sprintf("user-%d@example.com", i%recordedUsers),
			Model: "scripted", Labels: map[string]string{"team": fmt.Sprint("team-", i%7)},
			Spending: &pb.Spending{ModelCalls: 30, InputTokens: 200_000, OutputTokens: 9000, CacheReadTokens: 900_000, CostNanos: new(int64(1e9))},
		})
		if i%500 == 499 {
			if err := book.Tidy(ctx); err != nil {
				return nil, err
			}
		}
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	err = errors.Join(writer.AddFS(os.DirFS(path.Join(dir, folder))), writer.Close())
	return archive.Bytes(), err
}

// besideManager runs a script in a pod that has the manager's volume at /store.
func (b *bench) besideManager(ctx context.Context, stdin []byte, script, argument string) error {
	manager, err := b.awaitManager(ctx)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: manager.Namespace, GenerateName: "store-writer-"},
		Spec: corev1.PodSpec{
			NodeName: manager.Spec.NodeName, SecurityContext: manager.Spec.SecurityContext, Volumes: manager.Spec.Volumes,
			Containers: []corev1.Container{{
				Name: "writer", Image: harness.NoGitImage, Command: []string{"sh", "-c", "trap exit TERM; sleep 600 & wait"},
				SecurityContext: manager.Spec.Containers[0].SecurityContext, VolumeMounts: []corev1.VolumeMount{{Name: "store", MountPath: "/store"}},
			}},
		},
	}
	if err := b.Create(ctx, pod); err != nil {
		return err
	}
	err = poll(ctx, func() (bool, error) {
		err := b.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return pod.Status.Phase == corev1.PodRunning, err
	})
	if err == nil {
		command := exec.CommandContext(ctx, "kubectl", "-n", pod.Namespace, "exec", "-i", pod.Name, "--", "sh", "-c", script, argument)
		command.Stdin = bytes.NewReader(stdin)
		_, err = output(command)
	}
	return errors.Join(err, b.Delete(context.WithoutCancel(ctx), pod))
}
