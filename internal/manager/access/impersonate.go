package access

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// impersonate honours kubectl's --as and --as-group as the API server does.
// Ignoring them would show what the caller may see as what the other user may.
func (g *Gate) impersonate(ctx context.Context, who caller, header http.Header) (caller, error) {
	name, groups := header.Get(authenticationv1.ImpersonateUserHeader), header.Values(authenticationv1.ImpersonateGroupHeader)
	for key := range header {
		supported := key == authenticationv1.ImpersonateUserHeader || key == authenticationv1.ImpersonateGroupHeader
		if strings.HasPrefix(key, "Impersonate-") && (name == "" || !supported) {
			return caller{}, connect.NewError(connect.CodeInvalidArgument, errors.New("the gateway can impersonate only a user, with or without groups"))
		}
	}
	if name == "" {
		return who, nil
	}

	asked := []authorizationv1.ResourceAttributes{{Resource: "users", Name: name}}
	for _, group := range groups {
		asked = append(asked, authorizationv1.ResourceAttributes{Resource: "groups", Name: group})
	}
	if namespace, account, err := serviceaccount.SplitUsername(name); err == nil {
		asked[0] = authorizationv1.ResourceAttributes{Resource: "serviceaccounts", Namespace: namespace, Name: account}
		if len(groups) == 0 {
			groups = serviceaccount.MakeGroupNames(namespace)
		}
	}
	for _, attributes := range asked {
		attributes.Verb = "impersonate"
		if err := g.check(ctx, who, attributes); err != nil {
			return caller{}, err
		}
	}
	return authenticated(caller{Username: name, Groups: groups}), nil
}
