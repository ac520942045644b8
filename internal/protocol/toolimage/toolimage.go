// Package toolimage decides which images a tool's result may show to a model.
package toolimage

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif"  // for image.DecodeConfig
	_ "image/jpeg" // for image.DecodeConfig
	_ "image/png"  // for image.DecodeConfig
	"net/http"
	"slices"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// MaxBytes bounds the images of one result together, so that it fits a transcript entry.
	MaxBytes = 3 << 20
	// maxPixels is the longest side that every provider takes.
	maxPixels = 8000
	// webP has no decoder in the standard library, and is left to the provider to check.
	webP = "image/webp"
)

// Is reports whether a file that begins with start is of a type that models take.
// Providers go by the content, and refuse an image that is labelled otherwise.
func Is(start []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", webP}, http.DetectContentType(start))
}

// New returns data as an image, or says why a model cannot be shown it.
func New(data []byte) (*pb.Image, error) {
	mediaType := http.DetectContentType(data)
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case !Is(data):
		return nil, fmt.Errorf("it is %s, and not PNG, JPEG, GIF or WebP", mediaType)
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("it is over %d MiB", MaxBytes>>20)
	case err != nil && mediaType != webP:
		return nil, fmt.Errorf("it is damaged: %w", err)
	case max(size.Width, size.Height) > maxPixels:
		return nil, fmt.Errorf("a side of it is over %d pixels", maxPixels)
	}
	return &pb.Image{MediaType: mediaType, Data: data}, nil
}

// Label names an image in a result's text.
func Label(image *pb.Image) string {
	return fmt.Sprintf("[An image: %d bytes of %s]", len(image.GetData()), image.GetMediaType())
}
