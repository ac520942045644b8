package access

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/asn1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// The API server publishes the CA of its clients' certificates here.
const (
	clientCAConfigMap = "extension-apiserver-authentication"
	clientCAKey       = "client-ca-file"
)

var errNoCredential = errors.New("the gateway takes a token or a client certificate that the API server accepts, and got neither")

// clientCA is what client certificates are checked against, or why they cannot be.
type clientCA struct {
	roots   *x509.CertPool
	missing error
}

// identify tries the certificate and then the token, as the API server does.
func (g *Gate) identify(r *http.Request) (caller, error) {
	ctx, refusal := r.Context(), errNoCredential
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		ca, err := g.clientCAs.get(ctx, clientCAKey, g.readClientCA)
		if err != nil {
			return caller{}, connect.NewError(connect.CodeUnavailable, fmt.Errorf("the gateway cannot reach the API server: %w", err))
		}
		if ca.missing != nil {
			refusal = fmt.Errorf("the gateway cannot check client certificates, so use a token: %w", ca.missing)
		} else if holder, err := ca.holderOf(r.TLS.PeerCertificates); err != nil {
			log.FromContext(ctx).V(1).Info("A caller's certificate was turned down", "cause", err)
		} else {
			return authenticated(holder), nil
		}
	}
	if words := strings.Fields(r.Header.Get("Authorization")); len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		review, err := g.reviewToken(ctx, words[1])
		if err != nil {
			return caller{}, connect.NewError(connect.CodeUnavailable, fmt.Errorf("the gateway cannot have your token reviewed: %w", err))
		}
		if review.Authenticated {
			return authenticated(review.User), nil
		}
		log.FromContext(ctx).V(1).Info("A caller's token was turned down", "cause", review.Error)
	}
	return caller{}, connect.NewError(connect.CodeUnauthenticated, refusal)
}

// reviewToken names no audience, so only a token for the API server passes, and no worker's.
func (g *Gate) reviewToken(ctx context.Context, token string) (authenticationv1.TokenReviewStatus, error) {
	return g.tokens.get(ctx, token, func(ctx context.Context) (authenticationv1.TokenReviewStatus, error) {
		review, err := g.tokenReviews.Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
		if err != nil {
			return authenticationv1.TokenReviewStatus{}, err
		}
		return review.Status, nil
	})
}

// readClientCA runs when a caller needs it, so that a manager which nobody calls keeps no watch.
func (g *Gate) readClientCA(ctx context.Context) (ca clientCA, err error) {
	switch published, err := g.configMaps.Get(ctx, clientCAConfigMap, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		ca.missing = err
	case err != nil:
		return ca, err
	default:
		ca.roots, ca.missing = cert.NewPoolFromBytes([]byte(published.Data[clientCAKey]))
	}
	return ca, nil
}

// holderOf reads a certificate as the API server does. The handshake has shown that the caller has its key.
func (ca clientCA) holderOf(chain []*x509.Certificate) (caller, error) {
	leaf, intermediates := chain[0], x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: ca.roots, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err != nil {
		return caller{}, err
	}
	holder := caller{
		Username: leaf.Subject.CommonName, Groups: leaf.Subject.Organization,
		Extra: map[string]authenticationv1.ExtraValue{user.CredentialIDKey: {fmt.Sprintf("X509SHA256=%x", sha256.Sum256(leaf.Raw))}},
	}
	for _, name := range leaf.Subject.Names {
		if !name.Type.Equal(asn1.X509UID()) {
			continue
		}
		uid, _ := name.Value.(string)
		if uid == "" || holder.UID != "" {
			return caller{}, errors.New("its subject has an empty UID, or several")
		}
		holder.UID = uid
	}
	if holder.Username == "" {
		return caller{}, errors.New("its subject has no common name")
	}
	return holder, nil
}

// authenticated adds the group that the API server gives to everyone who has signed in.
func authenticated(c caller) caller {
	if c.Username != user.Anonymous && !slices.Contains(c.Groups, user.AllAuthenticated) && !slices.Contains(c.Groups, user.AllUnauthenticated) {
		c.Groups = append(slices.Clip(c.Groups), user.AllAuthenticated)
	}
	return c
}
