package builtin

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/toolimage"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestReadFileShowsAnImageOrSaysWhyNot(t *testing.T) {
	ofWidth := func(width int) []byte {
		var file bytes.Buffer
		if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	files := [][]byte{ofWidth(1), ofWidth(9000), append(ofWidth(1), make([]byte, toolimage.MaxBytes)...), ofWidth(1)[:14]}
	forEachAPI(t, func(t *testing.T, api ms.API) {
		var reply ms.Reply
		for i, content := range files {
			path := filepath.Join(t.TempDir(), string(rune('a'+i)))
			if err := os.WriteFile(path, content, 0o600); err != nil {
				t.Fatal(err)
			}
			reply = reply.Call("read_file", ms.JSON(ms.Args{"path": path}))
		}
		r := newRun(t, api, ms.Steps(reply, done))
		wantStopped(t, r.turn(prompt("look")), "done")
		r.wantResults("An image", "!8000 pixels", "!3 MiB", "!damaged")
		if got := r.lastRequest().Last().Images; !slices.Equal(got, []string{base64.StdEncoding.EncodeToString(files[0])}) {
			t.Errorf("the model saw %.99q", got)
		}
	})
}
