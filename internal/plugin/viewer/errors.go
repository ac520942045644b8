package viewer

import (
	"crypto/tls"
	"errors"
	"fmt"

	"connectrpc.com/connect"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Passing reports whether a call to the gateway that failed so is worth repeating.
func Passing(err error) bool {
	if connect.IsWireError(err) {
		return connect.CodeOf(err) == connect.CodeUnavailable
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) && !errors.Is(err, errOldOperator) && connect.CodeOf(err) != connect.CodeUnimplemented
}

// Explain words the error of a call to the gateway for a person. Its code stays.
func Explain(err error) error {
	coded, ok := errors.AsType[*connect.Error](err)
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case !ok:
		return err
	case untrusted:
		return explained{fmt.Sprintf("this is not the gateway that the cluster vouches for, so it got no key: %s", coded.Message()), err}
	case connect.IsWireError(err):
		return explained{coded.Message(), err}
	}
	return explained{"cannot reach the gateway: " + coded.Message(), err}
}

type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }
