package dashboard

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/workspace/changes"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// fetchFiles returns a run's files as last stored, to be closed.
func (d *Dashboard) fetchFiles(ctx context.Context, run *v1.AgentRun) (files *changes.Changes, err error) {
	err = d.gateway.use(ctx, func(gateway *viewer.Client) error {
		return gateway.Download(ctx, viewer.Reference(run), func(header *pb.DownloadResponse_Header, packs io.Reader) (err error) {
			files, err = changes.Read(ctx, header, packs)
			return err
		})
	})
	return files, err
}

// serveFile answers with one of a run's files, or a folder as a zip archive. It is never of a type that a browser would show.
func (d *Dashboard) serveFile(w http.ResponseWriter, r *http.Request) {
	refuse := func(why string) {
		http.Error(w, "Cannot download it: "+plaintext.Printable(why), http.StatusUnprocessableEntity)
	}
	run := d.Board.Run(r.PathValue("namespace"), r.PathValue("name"))
	if run == nil {
		refuse("this run has been deleted")
		return
	}
	files, err := d.fetchFiles(r.Context(), run)
	if err != nil {
		refuse(err.Error())
		return
	}
	defer files.Close()
	selection, err := files.Select(r.Context(), strings.TrimSpace(r.URL.Query().Get("path")))
	if err != nil {
		refuse(err.Error())
		return
	}
	name := selection.Name
	if selection.IsDir {
		name += ".zip"
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment; filename*=UTF-8''"+strings.ReplaceAll(url.QueryEscape(name), "+", "%20"))
	w.Header().Set("Left-Out", strconv.Itoa(len(selection.LeftOut)))
	if selection.Write(r.Context(), w) != nil {
		// Breaking the connection keeps the browser from saving half a file.
		panic(http.ErrAbortHandler)
	}
}
