package store

import (
	"errors"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/aws/smithy-go"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"
)

// isNoSuchObject reports whether a cloud has said that an object does not exist. gocloud's
// NotFound also stands for GCS's 403, a failed DNS lookup on Azure, a missing bucket and
// an archived object, each of which would pass for lost data, or for a finished deletion.
func isNoSuchObject(err error) bool {
	if gcerrors.Code(err) != gcerrors.NotFound {
		return false
	}
	if gcs, ok := errors.AsType[*googleapi.Error](err); ok {
		return gcs.Code == http.StatusNotFound
	}
	if azure, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return azure.ErrorCode == "BlobNotFound"
	}
	if s3, ok := errors.AsType[smithy.APIError](err); ok {
		return s3.ErrorCode() == "NoSuchKey" || s3.ErrorCode() == "NotFound"
	}
	// Azure's driver goes by these words too.
	return !strings.Contains(err.Error(), "no such host")
}
