// Package dashboard is the web page of kubectl agentrun ui.
//
// A browser loads an empty shell, and opens a WebSocket for the address that it
// shows. The page is rendered here, and sent again whenever it differs.
package dashboard

import (
	"context"
	"embed"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/plugin/dashboard/board"
	"agentrun.dev/agentrun/internal/plugin/dashboard/guard"
	"agentrun.dev/agentrun/internal/plugin/viewer"
)

//go:embed assets templates
var files embed.FS

// Dashboard shows a board's runs, and acts on them as the user.
type Dashboard struct {
	Board   *board.Board
	Cluster client.WithWatch
	// Connect returns a new client of the gateway.
	Connect func(context.Context) (*viewer.Client, error)
	// Context names the cluster. Namespace is the board's, or empty for all.
	Context, Namespace string

	gateway gateway
	probe   probe
}

var pages = map[string]func(*visit) page{
	"/{$}":                              newListPage,
	"/inbox":                            newInboxPage,
	"/new":                              newStartPage,
	"/triggers":                         newTriggersPage,
	"/usage":                            newUsagePage,
	"/runs/{namespace}/{name}":          runPageWith(newTranscriptTab),
	"/runs/{namespace}/{name}/timeline": runPageWith(newTimelineTab),
	"/runs/{namespace}/{name}/diff":     runPageWith(newDiffTab),
	"/runs/{namespace}/{name}/details":  runPageWith(newDetailsTab),
}

// Handler serves the dashboard. Only the shell and its assets, which hold no data, need no token.
func (d *Dashboard) Handler(g *guard.Guard) http.Handler {
	d.gateway.connect = d.Connect
	public, private := http.NewServeMux(), http.NewServeMux()
	for pattern, open := range pages {
		public.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "assets/shell.html") })
		private.HandleFunc("GET /api/live"+pattern, func(w http.ResponseWriter, r *http.Request) { d.serveLive(w, r, open) })
	}
	private.HandleFunc("GET /api/session", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	private.HandleFunc("POST /api/runs/{namespace}/{name}", action(d.actOnRun, maxFormBytes, actionTimeout))
	private.HandleFunc("POST /api/runs/{namespace}", action(d.startRun, maxStartBytes, startTimeout))
	private.HandleFunc("GET /api/runs/{namespace}/{name}/file", d.serveFile)
	public.Handle("GET /assets/{file}", http.FileServerFS(files))
	public.HandleFunc("POST /api/session", g.SignIn)
	public.Handle("/api/", g.SignedIn(private))
	return g.Site(public)
}
