package model

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestVertex(t *testing.T) {
	var issued atomic.Int32
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" || r.FormValue("assertion") == "" {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		issued.Add(1)
		_, _ = io.WriteString(w, ms.JSON(ms.Args{"access_token": ms.Key, "token_type": "Bearer", "expires_in": 3600}))
	}))
	defer tokens.Close()
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	privateKey := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	keyFile := func(privateKey, path string) string {
		return ms.JSON(ms.Args{"client_email": "agent@example.invalid", "private_key": privateKey, "token_uri": tokens.URL + path})
	}
	options, model := scripted(t, ms.Anthropic, ms.Say("one"), ms.Say("two"))
	options.Config.Platform = pb.ModelConfig_PLATFORM_VERTEX
	options.Config.BaseUrl += "/v1/projects/p/locations/global"

	t.Run("one token serves several requests to the model's own path", func(t *testing.T) {
		options.Secrets["KEY"] = keyFile(privateKey, "/token")
		client := mustNew(t, options)
		mustComplete(t, client, hello)
		mustComplete(t, client, hello)
		request := model.Requests()[1]
		if request.Path != "/v1/projects/p/locations/global/publishers/anthropic/models/m:streamRawPredict" ||
			request.Header.Get("Authorization") != "Bearer "+ms.Key || issued.Load() != 1 {
			t.Errorf("%d tokens, and a request to %s with %v", issued.Load(), request.Path, request.Header)
		}
	})
	t.Run("a key that is no good is refused at once", func(t *testing.T) {
		for want, key := range map[string]string{"key file": "plain", "PEM": keyFile("junk", "/token"), "invalid_grant": keyFile(privateKey, "/revoked")} {
			options.Secrets["KEY"] = key
			wantError(t, options, KeyRefused, want)
		}
	})
}
