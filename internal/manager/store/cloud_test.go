package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
)

// canned answers every request of a cloud's real driver, so that none leaves the process.
type canned struct {
	status    int
	azureCode string
	err       error
}

func (c canned) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		_, _ = io.Copy(io.Discard, request.Body)
	}
	if c.err != nil {
		return nil, c.err
	}
	return &http.Response{
		StatusCode: c.status, Request: request, Body: io.NopCloser(strings.NewReader("{}")),
		Header: http.Header{"X-Ms-Error-Code": {c.azureCode}},
	}, nil
}

func onGCS(t *testing.T, answer canned) Bucket {
	bucket, err := gcsblob.OpenBucket(t.Context(), &gcp.HTTPClient{Client: http.Client{Transport: answer}}, "bucket", nil)
	if err != nil {
		t.Fatal(err)
	}
	return newCloud(bucket, "gs")
}

func onAzure(t *testing.T, answer canned) Bucket {
	client, err := container.NewClientWithNoCredential("https://account.invalid/bucket", &container.ClientOptions{
		ClientOptions: azcore.ClientOptions{Transport: &http.Client{Transport: answer}, Retry: policy.RetryOptions{MaxRetries: -1}},
	})
	if err != nil {
		t.Fatal(err)
	}
	bucket, err := azureblob.OpenBucket(t.Context(), client, nil)
	if err != nil {
		t.Fatal(err)
	}
	return newCloud(bucket, "azblob")
}

func TestAnObjectIsMissingOnlyIfItsCloudSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		bucket  Bucket
		missing bool
	}{
		"GCS has no such object":      {onGCS(t, canned{status: http.StatusNotFound}), true},
		"GCS denies access":           {onGCS(t, canned{status: http.StatusForbidden}), false},
		"Azure has no such blob":      {onAzure(t, canned{status: http.StatusNotFound, azureCode: "BlobNotFound"}), true},
		"Azure has no such container": {onAzure(t, canned{status: http.StatusNotFound, azureCode: "ContainerNotFound"}), false},
		"Azure's name is unknown":     {onAzure(t, canned{err: &net.DNSError{Err: "no such host", IsNotFound: true}}), false},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := c.bucket.Open(t.Context(), "key"); err == nil || errors.Is(err, fs.ErrNotExist) != c.missing {
				t.Errorf("reading gave %v", err)
			}
			if err := c.bucket.Remove(t.Context(), "key"); (err == nil) != c.missing {
				t.Errorf("removing gave %v", err)
			}
		})
	}
}

func TestASmallWriteToGCSAllocatesLittle(t *testing.T) {
	bucket := onGCS(t, canned{status: http.StatusOK})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if err := bucket.Create(t.Context(), "key", bytes.NewReader([]byte("segment"))); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2<<20 {
		t.Errorf("it allocated %d bytes", allocated)
	}
}
