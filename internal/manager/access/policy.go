package access

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// policyName is that of the admission policy, which the API server quotes in a refusal.
const policyName = "agentsignins.agentrun.dev"

var errUnguarded = errors.New("nobody can sign in, since the ValidatingAdmissionPolicy " + policyName +
	" is not enforced: an administrator must apply the operator's manifests again")

// CheckPolicy fails unless the API server refuses a sign-in under a false name.
//
// A sign-in that was stored while the policy was missing, as in the middle of an
// installation, may be forged. So the first success, and the first after a failure,
// deletes them all. People's tools then sign in again by themselves.
func (g *Gate) CheckPolicy(ctx context.Context) error {
	forged := &v1.AgentSignIn{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, GenerateName: "forged-"},
		Spec:       v1.AgentSignInSpec{Username: "not-the-manager"},
	}
	err := g.api.Create(ctx, forged, client.DryRunAll)
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err == nil:
		g.guarded = false
		return errUnguarded
	case !strings.Contains(err.Error(), "ValidatingAdmissionPolicy '"+policyName+"'"):
		return err
	case g.guarded:
		return nil
	}
	err = g.api.DeleteAllOf(ctx, &v1.AgentSignIn{}, client.InNamespace(g.namespace))
	g.guarded = err == nil
	return err
}
