package egress

import (
	"net/http"
	"net/http/httputil"
)

// FullDuplex lets a proxy begin its answer while it still passes the request's body on. Otherwise
// Go's HTTP/1 server closes that body, which makes the proxy hang up in the middle of the answer.
func FullDuplex(proxy *httputil.ReverseProxy) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// This fails only for a writer that has no such limit.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})
}
