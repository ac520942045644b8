package sandboxapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/yamux"
)

func frame(kind byte, payload string) []byte {
	var encoded bytes.Buffer
	_ = writeFrame(&encoded, kind, []byte(payload))
	return encoded.Bytes()
}

// impostor returns a worker's end of a connection, and the bare streams of the other.
func impostor(t *testing.T) (*Peer, *yamux.Session) {
	near, far := net.Pipe()
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	session, err := yamux.Server(far, config)
	if err != nil {
		t.Fatal(err)
	}
	worker := Open(near)
	t.Cleanup(worker.Close)
	return worker, session
}

var (
	checkpointID = regexp.MustCompile(`^([0-9a-f]{64})?$`)
	reason       = regexp.MustCompile(`^[A-Za-z]{0,64}$`)
)

func FuzzAnyAnswerGivesACheckedResultOrABoundedError(f *testing.F) {
	for _, seed := range [][]byte{
		frame(frameMessage, `{"ID":"`+strings.Repeat("a", 64)+`","Warnings":["one"]}`),
		frame(frameMessage, `{"ID":"`+strings.Repeat("a", 30)+"/../"+strings.Repeat("a", 30)+`"}`),
		frame(frameMessage, `{"Warnings":[`+strings.Repeat(`"",`, 99)+`""]}`),
		frame(frameMessage, strings.Repeat("[", 20_000)),
		frame(frameError, `{"Reason":"Bad\nReason","Message":"`+strings.Repeat("\xff", maxErrorBytes)+`","Cause":18446744073709551615}`),
		append(frame(frameOut, "out"), frame(frameError, `{"Reason":"CloneFailed","Cause":1,"NotExist":true}`)...),
		{frameMessage, 0xff, 0xff, 0xff, 0xff},
		frame(9, ""),
		{},
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		worker, sandbox := impostor(t)
		go func() {
			if stream, err := sandbox.AcceptStream(); err == nil {
				_, _ = stream.Write(answer)
				_ = stream.Close()
			}
		}()
		stored, err := Checkpoint.Call(t.Context(), worker, None{})
		failure, failed := errors.AsType[*Error](err)
		switch {
		case failed && (!reason.MatchString(failure.Reason) || len(failure.Message) > maxErrorBytes || !utf8.ValidString(failure.Message)):
			t.Errorf("the error has the reason %q and a message of %d bytes", failure.Reason, len(failure.Message))
		case err == nil && (!checkpointID.MatchString(stored.ID) || len(stored.Warnings) > maxWarnings):
			t.Errorf("the worker took %+v", stored)
		case err != nil && !failed && !errors.Is(err, ErrGone):
			t.Errorf("the worker goes on after %v", err)
		}
	})
}

func FuzzAnyRequestGetsAnAnswerAndLeavesTheWorkerServing(f *testing.F) {
	for _, seed := range [][]byte{
		append(frame(frameMessage, `{"Method":"put-blob","Request":3}`), "abc"...),
		frame(frameMessage, `{"Method":"put-blob","Request":"3"}`),
		frame(frameMessage, `{"Method":"cancel","Request":2}`),
		frame(frameMessage, `{"Method":"exec","Request":{"Args":["true"]}}`),
		frame(frameMessage, `null`),
		{frameMessage, 0, 0x7f, 0, 0},
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		worker, sandbox := impostor(t)
		PutBlob.HandleStream(worker, func(_ context.Context, size int64, streams Streams) (string, error) {
			_, err := io.CopyN(io.Discard, streams.In, size)
			return "id", err
		})
		ask := func(request []byte) (byte, string) {
			stream, err := sandbox.OpenStream()
			if err != nil {
				t.Fatal(err)
			}
			go func() {
				_, _ = stream.Write(request)
				_ = stream.Close()
			}()
			kind, payload, err := readFrame(stream, nil)
			if err != nil || kind != frameMessage && kind != frameError {
				t.Fatalf("got a frame of kind %d, and %v", kind, err)
			}
			return kind, string(payload)
		}
		ask(request)
		if kind, id := ask(frame(frameMessage, `{"Method":"put-blob","Request":0}`)); kind != frameMessage || id != `"id"` {
			t.Errorf("the next call got %s", id)
		}
	})
}

func FuzzAnyBytesOnTheConnectionEndACallOnceItCloses(f *testing.F) {
	// A yamux header is a version, a type, flags, a stream and a length.
	f.Add(append([]byte{0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 7}, frame(frameMessage, `{}`)...))
	f.Add([]byte{0, 0, 0, 1, 0, 0, 0, 2, 0xff, 0xff, 0xff, 0xff})
	f.Add([]byte{0, 1, 0, 8, 0, 0, 0, 1, 0, 0, 0, 0})
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		near, far := net.Pipe()
		worker := Open(near)
		defer worker.Close()
		go func() {
			// The worker speaks first.
			_, _ = far.Read(make([]byte, 1))
			go func() { _, _ = io.Copy(io.Discard, far) }()
			_, _ = far.Write(sent)
			_ = far.Close()
		}()
		if stored, err := Checkpoint.Call(t.Context(), worker, None{}); err == nil && !checkpointID.MatchString(stored.ID) {
			t.Errorf("the worker took %+v", stored)
		}
		<-worker.Gone()
	})
}

func TestASandboxThatHoldsTooManyCallsOpenIsHungUpOn(t *testing.T) {
	worker, sandbox := impostor(t)
	for range maxCalls + 1 {
		if _, err := sandbox.OpenStream(); err != nil {
			break
		}
	}
	<-worker.Gone()
}
