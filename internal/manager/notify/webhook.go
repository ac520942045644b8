package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

// webhook posts CloudEvents in structured mode, signed as Standard Webhooks says.
type webhook struct {
	// keys each give a signature, so that one can replace another without a gap.
	keys  [][]byte
	token string
}

type cloudEvent struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Data            eventData `json:"data"`
}

type eventData struct {
	Namespace       string              `json:"namespace"`
	Name            string              `json:"name"`
	UID             types.UID           `json:"uid"`
	Parent          string              `json:"parent,omitempty"`
	User            string              `json:"user,omitempty"`
	Kind            v1.NotificationKind `json:"kind"`
	Reason          string              `json:"reason,omitempty"`
	Message         string              `json:"message,omitempty"`
	BlockedActionID string              `json:"blockedActionID,omitempty"`
}

func (webhook) interval() time.Duration { return 0 }

func (webhook) batchSize() int { return 1 }

func (w webhook) encode(now time.Time, batch ...notice) (http.Header, []byte, error) {
	n := batch[0]
	body, err := json.Marshal(cloudEvent{
		SpecVersion:     "1.0",
		ID:              n.id(),
		Source:          fmt.Sprintf("/apis/%s/namespaces/%s/agentruns", v1.GroupVersion, n.run.Namespace),
		Type:            "dev.agentrun.run." + strings.ToLower(string(n.Kind)),
		Subject:         n.run.Name,
		Time:            n.Time.UTC(),
		DataContentType: "application/json",
		Data: eventData{
			Namespace: n.run.Namespace, Name: n.run.Name, UID: n.uid, Parent: n.parent, User: n.user,
			Kind: n.Kind, Reason: n.Reason, Message: n.Message, BlockedActionID: n.BlockedActionID,
		},
	})
	if err != nil {
		return nil, nil, err
	}
	signatures := make([]string, len(w.keys))
	for i, key := range w.keys {
		signer, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			return nil, nil, err
		}
		if signatures[i], err = signer.Sign(n.id(), now, body); err != nil {
			return nil, nil, err
		}
	}
	header := http.Header{"Content-Type": {"application/cloudevents+json; charset=utf-8"}}
	header.Set(standardwebhooks.HeaderWebhookID, n.id())
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	if w.token != "" {
		header.Set("Authorization", "Bearer "+w.token)
	}
	return header, body, nil
}
