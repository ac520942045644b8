package gitserver

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// The messages of LFS's batch API, as far as its basic transfer needs them.
type (
	lfsBatch struct {
		Operation string      `json:"operation,omitempty"`
		Objects   []lfsObject `json:"objects"`
	}
	lfsObject struct {
		OID     string               `json:"oid"`
		Size    int64                `json:"size"`
		Actions map[string]lfsAction `json:"actions,omitempty"`
	}
	lfsAction struct {
		Href   string            `json:"href"`
		Header map[string]string `json:"header,omitempty"`
	}
)

// AddLFSObject stores content, and returns the pointer to commit in its place.
func (r *Repositories) AddLFSObject(content string) (pointer string) {
	r.t.Helper()
	check(r.t, os.WriteFile(r.lfsFile(lfsID(content)), []byte(content), 0o644))
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", lfsID(content), len(content))
}

// HasLFSObject reports whether content was added or pushed.
func (r *Repositories) HasLFSObject(content string) bool {
	_, err := os.Stat(r.lfsFile(lfsID(content)))
	return err == nil
}

func lfsID(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func (r *Repositories) lfsFile(id string) string {
	return filepath.Join(r.Dir, "lfs-"+filepath.Base(id))
}

func (s *HTTPS) serveLFS(w http.ResponseWriter, r *http.Request, name, route string, body []byte) {
	var err error
	switch id, isObject := strings.CutPrefix(route, "objects/"); {
	case !isObject:
		http.NotFound(w, r)
	case id == "batch":
		err = s.serveLFSBatch(w, r, name, body)
	case r.Method == http.MethodPut:
		err = os.WriteFile(s.repositories.lfsFile(lfsID(string(body))), body, 0o644)
	default:
		http.ServeFile(w, r, s.repositories.lfsFile(id))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func (s *HTTPS) serveLFSBatch(w http.ResponseWriter, r *http.Request, name string, body []byte) error {
	var batch lfsBatch
	if err := json.Unmarshal(body, &batch); err != nil {
		return err
	}
	for i, object := range batch.Objects {
		if _, err := os.Stat(s.repositories.lfsFile(object.OID)); batch.Operation == "download" || err != nil {
			batch.Objects[i].Actions = map[string]lfsAction{batch.Operation: {
				Href: s.URL(name) + "/info/lfs/objects/" + object.OID,
				// Gitea hands the client's own credential back in this way.
				Header: map[string]string{"Authorization": r.Header.Get("Authorization")},
			}}
		}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	return json.NewEncoder(w).Encode(lfsBatch{Objects: batch.Objects})
}
