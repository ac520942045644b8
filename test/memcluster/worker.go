package memcluster

import (
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// Credentials returns the headers of a pod's calls, with a token for an audience.
func (c *Cluster) Credentials(pod *corev1.Pod, audience string) http.Header {
	c.mu.Lock()
	defer c.mu.Unlock()
	token := fmt.Sprint("token-", len(c.tokens))
	c.tokens[token] = authenticationv1.TokenReviewStatus{
		Authenticated: true,
		Audiences:     []string{audience},
		User: authenticationv1.UserInfo{
			Username: "system:serviceaccount:" + pod.Namespace + ":default",
			Extra: map[string]authenticationv1.ExtraValue{
				"authentication.kubernetes.io/pod-name": {pod.Name},
				"authentication.kubernetes.io/pod-uid":  {string(pod.UID)},
			},
		},
	}
	return http.Header{
		"Authorization":         {"Bearer " + token},
		workerenv.RunNameHeader: {pod.Labels[v1.RunLabel]},
		workerenv.RunUIDHeader:  {string(agentrun.OwningRun(pod))},
	}
}
