package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// defaultStallTimeout is long, since a model may reason or queue in silence.
	defaultStallTimeout = 5 * time.Minute
	// defaultContextWindow may be wrong: the provider then says when it is full.
	defaultContextWindow = 200_000
)

// Options say which model to talk to, and how.
type Options struct {
	Config *pb.ModelConfig
	// Secrets hold the key, if there is one, and the headers' secret values. On Vertex
	// the key is a service account's key file.
	Secrets secret.Variables
	// StallTimeout is how long the server may send nothing. Zero means five minutes.
	StallTimeout time.Duration
}

// ContextWindow returns how many tokens a request and its answer may total.
func ContextWindow(config *pb.ModelConfig) int {
	return cmp.Or(int(config.GetContextWindowTokens()), defaultContextWindow)
}

// api is one wire format.
type api interface {
	// name is what a transcript calls the format.
	name() string
	// head encodes the request body, up to where its first message goes.
	head(preamble *Preamble) ([]byte, error)
	// encode returns the items that stand for a message, separated by commas.
	encode(message *Message, concessions concessions) ([]byte, error)
	// stream sends a request, and reads the whole answer. With an error, it
	// returns the usage so far if the answer had begun.
	stream(ctx context.Context, body encodedRequest) (*pb.ModelResponse, error)
}

type client struct {
	api     api
	encoder encoder
	// concessions are those of the last request that the server took.
	concessions concessions
	masker      *secret.Masker
}

// New returns a Client that takes nothing from the environment or from files,
// apart from the proxy variables and the system's trusted certificates.
func New(options Options) (Client, error) {
	config := options.Config
	if err := validate(config); err != nil {
		return nil, err
	}
	transport := newTransport(cmp.Or(options.StallTimeout, defaultStallTimeout))
	var err error
	if transport.authorize, err = Authorizer(config, options.Secrets); err != nil {
		return nil, err
	}

	c := &client{masker: secret.NewMasker(options.Secrets.Values()...)}
	switch config.GetApi() {
	case pb.ModelConfig_API_ANTHROPIC_MESSAGES:
		c.api = newAnthropic(config, transport)
	case pb.ModelConfig_API_OPENAI_RESPONSES:
		c.api = newResponses(config, transport)
	case pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS:
		c.api = newChat(config, transport)
	case pb.ModelConfig_API_GOOGLE_GEMINI:
		return nil, errors.New("the built-in agent does not speak Google's API")
	default:
		return nil, fmt.Errorf("this worker does not know the model API %s", config.GetApi())
	}
	return c, nil
}

func validate(config *pb.ModelConfig) error {
	base, err := url.Parse(config.GetBaseUrl())
	switch {
	case config.GetName() == "":
		return errors.New("the built-in agent needs model.name")
	case config.GetBaseUrl() == "" && config.GetPlatform() != pb.ModelConfig_PLATFORM_UNSPECIFIED:
		return errors.New("model.baseURL is required with model.platform")
	case config.GetBaseUrl() != "" && (err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https"):
		return errors.New("model.baseURL must be an http or https URL")
	case config.GetPlatform() == pb.ModelConfig_PLATFORM_VERTEX && config.GetApi() != pb.ModelConfig_API_ANTHROPIC_MESSAGES:
		return errors.New("on Vertex, only the provider Anthropic is supported")
	}
	return nil
}

func (c *client) Complete(ctx context.Context, request Request) (*pb.ModelResponse, error) {
	answer, err := c.attempt(ctx, request, c.concessions)
	refusal, ok := errors.AsType[*Error](err)
	if !ok || refusal.Kind != ContentRefused {
		return answer, err
	}
	for _, concessions := range c.concessions.alternatives(c.api.name(), request.Messages, refusal.Message) {
		answer, err := c.attempt(ctx, request, concessions)
		if err == nil {
			c.concessions = concessions
		}
		if !IsKind(err, ContentRefused) {
			return answer, err
		}
	}
	return nil, refusal
}

func (c *client) attempt(ctx context.Context, request Request, concessions concessions) (*pb.ModelResponse, error) {
	body, err := c.encoder.encode(c.api, request, concessions)
	if err != nil {
		return nil, &Error{Kind: ContentRefused, Message: "encoding the request: " + err.Error()}
	}
	defer draft.From(ctx).End()
	answer, err := c.api.stream(ctx, body)
	if err == nil && proto.Size(answer) > maxAnswerBytes {
		err = errTooLong()
	}
	if err == nil && ctx.Err() == nil {
		markUnparsedCall(answer, request.Preamble.Tools)
		return answer, nil
	}
	if answer.GetUsage() != nil && request.Wasted != nil {
		request.Wasted(answer.GetUsage())
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	failure := asError(err)
	// Some servers quote the key that they refuse.
	failure.Message = plaintext.Shorten(plaintext.Valid(c.masker.Mask(failure.Message)), maxMessageBytes)
	return nil, failure
}

// maxAnswerBytes leaves room for masks, so that no tool use is cut to be stored.
const maxAnswerBytes = transcript.MaxEntryBytes / 2

func errTooLong() *Error {
	return &Error{Kind: RequestRefused, Message: "the answer is too long to be stored; set model.maxOutputTokens"}
}
