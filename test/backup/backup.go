// Package backup copies runs and messages as Velero does.
package backup

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Take returns a namespace's messages and then its runs, ready to be created: with
// their names, labels, annotations and specs, and without UIDs, owners or status.
func Take(ctx context.Context, cluster client.Reader, namespace string) ([]client.Object, error) {
	var (
		messages v1.AgentMessageList
		runs     v1.AgentRunList
		objects  []client.Object
	)
	err := errors.Join(cluster.List(ctx, &messages, client.InNamespace(namespace)), cluster.List(ctx, &runs, client.InNamespace(namespace)))
	for _, message := range messages.Items {
		objects = append(objects, &v1.AgentMessage{ObjectMeta: kept(message.ObjectMeta), Spec: message.Spec})
	}
	for _, run := range runs.Items {
		objects = append(objects, &v1.AgentRun{ObjectMeta: kept(run.ObjectMeta), Spec: run.Spec})
	}
	return objects, err
}

func kept(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations}
}
