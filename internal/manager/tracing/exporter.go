package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// ExporterFromEnvironment returns the exporter that OpenTelemetry's standard
// variables describe, or nil if they name no endpoint.
func ExporterFromEnvironment(ctx context.Context, log logr.Logger) (sdktrace.SpanExporter, error) {
	endpoint := otlpVariable("ENDPOINT")
	if endpoint == "" || strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_SDK_DISABLED")), "true") {
		return nil, nil
	}
	// The exporters would pass over a malformed endpoint, and send to localhost.
	if address, err := url.Parse(endpoint); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the OTLP endpoint must be an http:// or https:// URL, such as http://collector.observability:4318")
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { reportTo(log, err) }))
	switch protocol := otlpVariable("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol must be http/protobuf or grpc, not %q", protocol)
	}
}

func otlpVariable(name string) string {
	return cmp.Or(strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name)), strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// newProvider is not made the global one, which would also trace the cloud SDKs' requests.
func newProvider(exporter sdktrace.SpanExporter) *sdktrace.TracerProvider {
	// Neither has a schema, and only different schemas make a merge fail.
	service, _ := resource.Merge(resource.NewSchemaless(semconv.ServiceName("agentrun")), resource.Environment())
	return sdktrace.NewTracerProvider(
		// A long turn ends more spans at once than the queue holds.
		sdktrace.WithBatcher(exporter, sdktrace.WithBlocking()),
		sdktrace.WithResource(service),
		sdktrace.WithIDGenerator(givenIDs{}),
		sdktrace.WithSampler(sdktrace.AlwaysSample()),
	)
}
