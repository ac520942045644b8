package worker

import (
	"fmt"
	"net/http"
	"time"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// ServeHealth answers the liveness probe for ever, or says why not. It shows only
// that the process is not frozen: an outage of the gateway must not end the pod.
func ServeHealth() error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+workerenv.HealthPath, func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Addr: fmt.Sprintf(":%d", workerenv.HealthPort), Handler: mux, ReadTimeout: 10 * time.Second}
	return server.ListenAndServe()
}
