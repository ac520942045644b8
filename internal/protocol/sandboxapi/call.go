package sandboxapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

// cancelPatience is how long the other side has to stop what a cancelled call began.
const cancelPatience = 5 * time.Second

// cancelCall has a stream of its own, since the call's may be stuck behind input that nobody reads.
var cancelCall = Method[uint32, None]{"cancel"}

// Method is a kind of call. Its request and result travel as JSON.
type Method[Request, Result any] struct{ name string }

// Streams carry a call's bulk data. A caller may leave any of them nil.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

type envelope struct {
	Method  string
	Request json.RawMessage
}

type handler func(context.Context, json.RawMessage, Streams) (json.RawMessage, error)

// Call is Stream without bulk data.
func (m Method[Request, Result]) Call(ctx context.Context, p *Peer, request Request) (Result, error) {
	return m.Stream(ctx, p, request, Streams{})
}

// Stream makes a call. If ctx ends, it waits a while for the other side to stop, so
// that a command is over when its call is. Out and Err are not written to afterwards.
func (m Method[Request, Result]) Stream(ctx context.Context, p *Peer, request Request, streams Streams) (result Result, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	answer, err := p.call(ctx, envelope{Method: m.name, Request: encoded}, streams)
	if err != nil && ctx.Err() != nil {
		return result, ctx.Err()
	} else if err != nil {
		return result, err
	}
	if err := json.Unmarshal(answer, &result); err != nil {
		return result, p.hangUp(err)
	}
	return result, nil
}

func (p *Peer) call(ctx context.Context, request envelope, streams Streams) (json.RawMessage, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	if len(encoded) > maxMessageBytes {
		return nil, fmt.Errorf("the request has %d bytes, and the limit is %d", len(encoded), maxMessageBytes)
	}
	stream, err := p.session.OpenStream()
	if err != nil {
		return nil, p.hangUp(err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() {
		_ = stream.SetDeadline(time.Now().Add(cancelPatience))
		_, _ = cancelCall.Call(context.WithoutCancel(ctx), p, stream.StreamID())
	})()
	if err := writeFrame(stream, frameMessage, encoded); err != nil {
		return nil, p.broken(ctx, err)
	}
	go func() {
		// The other side need not read its input.
		if streams.In != nil {
			_, _ = io.Copy(stream, streams.In)
		}
		_ = stream.Close()
	}()
	return p.await(ctx, stream, streams)
}

func (p *Peer) await(ctx context.Context, stream io.Reader, streams Streams) (json.RawMessage, error) {
	var buffer []byte
	for {
		kind, payload, err := readFrame(stream, buffer)
		if err != nil {
			return nil, p.broken(ctx, err)
		}
		buffer = payload
		switch kind {
		case frameMessage:
			return payload, nil
		case frameError:
			var failure wireError
			if err := json.Unmarshal(payload, &failure); err != nil {
				return nil, p.hangUp(err)
			}
			return nil, p.failures.decode(failure)
		case frameOut:
			pass(streams.Out, payload)
		case frameErr:
			pass(streams.Err, payload)
		default:
			return nil, p.hangUp(fmt.Errorf("a frame of the unknown kind %d", kind))
		}
	}
}

// pass drops what the caller no longer wants, since the call must be read to its end.
func pass(to io.Writer, data []byte) {
	if to != nil {
		_, _ = to.Write(data)
	}
}

// broken spares the connection if the stream only ran out of cancelPatience.
func (p *Peer) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return p.hangUp(err)
}

// hangUp ends the connection, since the other side can no longer be relied on to do what it is told.
func (p *Peer) hangUp(cause error) error {
	_ = p.session.Close()
	return fmt.Errorf("%w: %s", ErrGone, shorten(cause.Error()))
}

// Handle answers the other side's calls, until remove is called.
func (m Method[Request, Result]) Handle(p *Peer, handle func(context.Context, Request) (Result, error)) (remove func()) {
	return m.HandleStream(p, func(ctx context.Context, request Request, _ Streams) (Result, error) { return handle(ctx, request) })
}

// HandleStream is Handle for calls with bulk data. The end of the connection reads as the end of the input.
func (m Method[Request, Result]) HandleStream(p *Peer, handle func(context.Context, Request, Streams) (Result, error)) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handlers[m.name] = func(ctx context.Context, encoded json.RawMessage, streams Streams) (json.RawMessage, error) {
		var request Request
		if err := json.Unmarshal(encoded, &request); err != nil {
			return nil, err
		}
		result, err := handle(ctx, request, streams)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.handlers, m.name)
	}
}

func (p *Peer) answer(ctx context.Context, stream *yamux.Stream) {
	defer stream.Close()
	frames := &frameWriter{to: stream}
	result, err := p.dispatch(ctx, stream, frames)
	if err == nil && len(result) > maxMessageBytes {
		err = fmt.Errorf("the result has %d bytes, and the limit is %d", len(result), maxMessageBytes)
	}
	kind := frameMessage
	if err != nil {
		// Strings and numbers always encode.
		result, _ = json.Marshal(p.failures.encode(err))
		kind = frameError
	}
	// A caller that has gone needs no answer.
	_ = frames.write(kind, result)
}

func (p *Peer) dispatch(ctx context.Context, stream io.Reader, frames *frameWriter) (json.RawMessage, error) {
	var request envelope
	_, payload, err := readFrame(stream, nil)
	if err == nil {
		err = json.Unmarshal(payload, &request)
	}
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	handle, ok := p.handlers[request.Method]
	p.mu.Unlock()
	if !ok {
		return nil, fmt.Errorf("the call %.40q is not served now", request.Method)
	}
	return handle(ctx, request.Request, Streams{In: stream, Out: frames.stream(frameOut), Err: frames.stream(frameErr)})
}
