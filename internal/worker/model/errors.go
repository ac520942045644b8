package model

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const maxMessageBytes = 1 << 10

// Kind says what can be done about an Error.
type Kind int

const (
	// Unavailable may pass: a rate limit, an overload, a broken or silent stream.
	Unavailable Kind = iota
	// KeyRefused means that the API key is wrong, missing or lacks a right.
	KeyRefused
	// RequestRefused is a refusal that any conversation would get, such as for an
	// unknown model or spent credit.
	RequestRefused
	// ContentRefused is a refusal whose cause is not known, and may lie in the
	// conversation: its length, in words that are new to us, or something in it.
	ContentRefused
	// ContextOverflow means that the conversation is too long for the model.
	ContextOverflow
	// StaleReasoning means that the provider no longer takes the reasoning blocks
	// of earlier answers, as when the system prompt has changed since.
	StaleReasoning
)

// Error is a failed model request. It never holds the API key.
type Error struct {
	Kind    Kind
	Message string
	// RetryAfter is how long the server asked to be left alone, or zero.
	RetryAfter time.Duration
	// HTTPStatus is zero if the server gave none.
	HTTPStatus int
}

// IsKind reports whether err is an Error of the given kind.
func IsKind(err error, kind Kind) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == kind
}

// MayLieInConversation reports whether another conversation might have got an
// answer. A server that breaks on one may say no more than "internal error".
func (e *Error) MayLieInConversation() bool {
	return e.Kind == ContentRefused || e.Kind == StaleReasoning || e.HTTPStatus == http.StatusInternalServerError
}

func (e *Error) Error() string { return e.Message }

// Status returns the reason and the message that a run's status gives for the error.
func (e *Error) Status() (reason, message string) {
	switch e.Kind {
	case KeyRefused:
		return "APIKeyRefused", "the model's API key was refused; check model.apiKeySecretRef: " + e.Message
	case RequestRefused, ContentRefused, StaleReasoning:
		return "ModelRequestRefused", "the model request was refused: " + e.Message
	case ContextOverflow:
		return "ContextWindowExceeded", "the conversation cannot be made to fit the model's context window: " + e.Message
	case Unavailable:
	}
	return "ModelUnavailable", "the model is unavailable: " + e.Message
}

var (
	errCutShort = errors.New("the stream ended before the answer did")
	errNotJSON  = errors.New("the stream holds an event that is not JSON")
)

func asError(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return &Error{Kind: RequestRefused, Message: err.Error()}
	}
	return &Error{Kind: Unavailable, Message: err.Error()}
}

// Few servers give these causes a code, so their wording is the quickest way to tell.
// A wording that is missing here gives ContentRefused, which the agent also gets over.
var (
	overflowSigns = []string{
		"context_length_exceeded", "context length", "context window", "context size", "context limit",
		"prompt is too long", "input is too long", "maximum model length", "request_too_large",
		"maximum number of tokens", "maximum prompt length", "prompt exceeds max length", "model token limit",
	}
	staleReasoningSigns = []string{"`thinking`", "`redacted_thinking`", "'reasoning'", "encrypted content", "encrypted_content"}
	// Servers that run a chat template report these as their own failure, or as a missing model.
	contentSigns = []string{"image input", "support image", "multimodal", "jinja", "chat template", "roles must alternate", "tool call id"}
	// Gemini says so with 400.
	badKeySigns = []string{"api key not valid", "api_key_invalid", "pass a valid api key"}
	// These come with 429, like a rate limit, but no wait mends them.
	spentCreditSigns = []string{"insufficient_quota", "spend_limit_reached", "credit balance is too low", "insufficient balance"}
	// An error inside a stream has no HTTP status.
	badRequestSigns = []string{"invalid_", "_policy"}
	permanentSigns  = []string{"billing_error", "not_found_error", "permission_error", "authentication_error"}
)

// parseError reads the error format of any provider. The status of an error
// event is zero.
func parseError(status int, header http.Header, body []byte) *Error {
	detail := gjson.ParseBytes(body)
	// Gemini puts its error in a list.
	for _, path := range []string{"error", "0.error"} {
		if inner := detail.Get(path); inner.IsObject() || inner.Str != "" && !detail.Get("message").Exists() {
			detail = inner
		}
	}
	message := cmp.Or(messageOf(detail), strings.TrimSpace(string(body)))
	// OpenRouter says only "Provider returned error", and passes the provider's answer on.
	if raw := detail.Get("metadata.raw").String(); raw != "" {
		message += ": " + parseError(0, nil, []byte(raw)).Message
	}
	code := detail.Get("code")
	if status == 0 && code.Type == gjson.Number && http.StatusText(int(code.Int())) != "" {
		status = int(code.Int())
	}
	codes := code.String() + " " + detail.Get("type").Str + " " + detail.Get("details.error_code").Str

	failure := &Error{Kind: classify(status, codes, message), Message: message, RetryAfter: retryAfter(header), HTTPStatus: status}
	if failure.Kind == Unavailable && header.Get("X-Should-Retry") == "false" {
		failure.Kind = RequestRefused
	}
	if status != 0 {
		failure.Message = fmt.Sprintf("HTTP %d: %s", status, cmp.Or(message, http.StatusText(status)))
	}
	return failure
}

func messageOf(detail gjson.Result) string {
	return cmp.Or(detail.Get("message").String(), detail.Get("detail").String(), detail.Str)
}

func classify(status int, codes, message string) Kind {
	all := strings.ToLower(codes + " " + message)
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, containsAny(all, badKeySigns):
		return KeyRefused
	case containsAny(all, spentCreditSigns):
		return RequestRefused
	case strings.Contains(all, "request too large"):
		// OpenAI calls this a rate limit: one request has more tokens than a whole minute allows.
		return ContextOverflow
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return Unavailable
	case status == http.StatusRequestEntityTooLarge, containsAny(all, overflowSigns):
		return ContextOverflow
	case containsAny(all, staleReasoningSigns):
		return StaleReasoning
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity, containsAny(all, contentSigns),
		status == 0 && containsAny(codes, badRequestSigns):
		return ContentRefused
	case status >= http.StatusInternalServerError, status == 0 && !containsAny(codes, permanentSigns):
		return Unavailable
	default:
		return RequestRefused
	}
}

func containsAny(text string, signs []string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}

func retryAfter(header http.Header) time.Duration {
	const longest = 365 * 24 * time.Hour
	count := func(name string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(header.Get(name), 64); err == nil && n > 0 {
			return time.Duration(min(n*float64(unit), float64(longest)))
		}
		return 0
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	return cmp.Or(count("Retry-After-Ms", time.Millisecond), count("Retry-After", time.Second))
}
