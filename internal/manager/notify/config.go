package notify

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

const (
	// maxReceivers is how many a run's status can name.
	maxReceivers = 64
	// The lengths of a signing key that Standard Webhooks allows.
	minKeyBytes, maxKeyBytes = 24, 64
)

// receiverSpec is a receiver as the administrator writes it.
type receiverSpec struct {
	Name          string                `json:"name"`
	Type          string                `json:"type"`
	URL           string                `json:"url"`
	AllowHTTP     bool                  `json:"allowHTTP"`
	SigningKeys   []string              `json:"signingKeys"`
	BearerToken   string                `json:"bearerToken"`
	Namespaces    []string              `json:"namespaces"`
	LabelSelector string                `json:"labelSelector"`
	Kinds         []v1.NotificationKind `json:"kinds"`
	ChildEndings  bool                  `json:"childEndings"`
}

type receiver struct {
	route  agentrun.Route
	url    string
	format format
}

// parseReceivers reads the administrator's file. Its errors quote no value, since
// a slip of indentation can put a URL or a key into any field.
func parseReceivers(text []byte) ([]receiver, error) {
	var file struct {
		Receivers []receiverSpec `json:"receivers"`
	}
	if err := yaml.UnmarshalStrict(text, &file); err != nil {
		return nil, withoutValues(err)
	}
	if len(file.Receivers) > maxReceivers {
		return nil, fmt.Errorf("there are %d receivers, and the limit is %d", len(file.Receivers), maxReceivers)
	}
	var receivers []receiver
	for i, spec := range file.Receivers {
		parsed, err := spec.parse()
		if err == nil && slices.ContainsFunc(receivers, func(other receiver) bool { return other.route.Receiver == parsed.route.Receiver }) {
			err = errors.New("name is taken by an earlier receiver")
		}
		if err != nil {
			return nil, fmt.Errorf("receivers[%d]: %w", i, err)
		}
		receivers = append(receivers, parsed)
	}
	return receivers, nil
}

// harmlessFault matches the parser's own wording, and names that are too plain to be secrets.
var harmlessFault = regexp.MustCompile(`unknown field( "[a-zA-Z]{1,16}")?|line \d+: ([a-z <>,-]|'.'|"[a-zA-Z]{1,16}")+`)

func withoutValues(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s has the wrong type: it must be a %s", strings.TrimSuffix("the file's "+mismatch.Field, "'s "), shapeOf(mismatch))
	}
	if fault := harmlessFault.FindString(err.Error()); fault != "" {
		return errors.New(fault)
	}
	return errors.New("it is not valid YAML")
}

func shapeOf(mismatch *json.UnmarshalTypeError) string {
	return strings.NewReplacer("slice", "list", "struct", "mapping", "bool", "boolean").Replace(mismatch.Type.Kind().String())
}

func (s receiverSpec) parse() (parsed receiver, err error) {
	if parsed.route, err = s.route(); err != nil {
		return parsed, err
	}
	parsed.url = strings.TrimSpace(s.URL)
	address, err := url.Parse(parsed.url)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" || strings.Contains(parsed.url, " ") {
		return parsed, errors.New("url must be an https:// URL")
	}
	if address.Scheme == "http" && !s.AllowHTTP {
		return parsed, errors.New("url is not encrypted: use https://, or set allowHTTP")
	}
	switch strings.TrimSpace(s.Type) {
	case "Slack":
		if len(s.SigningKeys) > 0 || s.BearerToken != "" {
			return parsed, errors.New("signingKeys and bearerToken are for the type Webhook only")
		}
		parsed.format = slack{}
	case "Webhook":
		parsed.format, err = s.webhook()
	default:
		err = errors.New("type must be Slack or Webhook")
	}
	return parsed, err
}

func (s receiverSpec) route() (route agentrun.Route, err error) {
	route = agentrun.Route{Receiver: strings.TrimSpace(s.Name), Namespaces: trimmed(s.Namespaces), Kinds: trimmed(s.Kinds), ChildEndings: s.ChildEndings}
	malformed := func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }
	if malformed(route.Receiver) {
		return route, errors.New("name must be 1 to 63 lower-case letters, digits and hyphens")
	}
	if i := slices.IndexFunc(route.Namespaces, malformed); i >= 0 {
		return route, fmt.Errorf("namespaces[%d] is not the name of a namespace", i)
	}
	if i := slices.IndexFunc(route.Kinds, func(kind v1.NotificationKind) bool { return !slices.Contains(agentrun.PushedKinds, kind) }); i >= 0 {
		return route, fmt.Errorf("kinds[%d] must be one of %v", i, agentrun.PushedKinds)
	}
	if route.Selector, err = labels.Parse(s.LabelSelector); err != nil {
		return route, errors.New(`labelSelector must be a selector as for kubectl -l, such as "team=web,tier!=test"`)
	}
	return route, nil
}

func (s receiverSpec) webhook() (webhook, error) {
	hook := webhook{token: strings.TrimSpace(s.BearerToken)}
	if !httpguts.ValidHeaderFieldValue(hook.token) {
		return hook, errors.New("bearerToken must be one line")
	}
	if len(s.SigningKeys) == 0 {
		return hook, errors.New("a Webhook needs signingKeys: make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	for i, text := range trimmed(s.SigningKeys) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_"))
		if err != nil || len(key) < minKeyBytes || len(key) > maxKeyBytes {
			return hook, fmt.Errorf("signingKeys[%d] must be whsec_ and then %d to %d bytes in base64", i, minKeyBytes, maxKeyBytes)
		}
		hook.keys = append(hook.keys, key)
	}
	return hook, nil
}

func trimmed[S ~string](texts []S) []S {
	clean := make([]S, len(texts))
	for i, text := range texts {
		clean[i] = S(strings.TrimSpace(string(text)))
	}
	return clean
}
