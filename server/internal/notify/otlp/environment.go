package otlp

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	sdkresource "go.opentelemetry.io/otel/sdk/resource"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/internal/version"
)

// serviceResource names this service. OTEL_RESOURCE_ATTRIBUTES and
// OTEL_SERVICE_NAME add to it and override it.
func serviceResource(ctx context.Context, log *zap.Logger) *resource.Resource {
	merged, err := sdkresource.New(ctx,
		sdkresource.WithAttributes(attribute.String("service.name", "turnkeeper"), attribute.String("service.version", version.Number)),
		sdkresource.WithFromEnv())
	if err != nil {
		log.Warn("part of OTEL_RESOURCE_ATTRIBUTES is left out", zap.Error(err))
	}
	var all attributes
	for _, a := range merged.Attributes() {
		all = all.text(string(a.Key), a.Value.AsString())
	}
	return &resource.Resource{Attributes: all}
}

// headersWith adds a URL's user to the headers that the environment gives. The
// client reads those by itself only if it is given none.
func headersWith(user *url.Userinfo) map[string]string {
	headers := map[string]string{}
	for pair := range strings.SplitSeq(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS"), os.Getenv("OTEL_EXPORTER_OTLP_HEADERS")), ",") {
		name, encoded, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(encoded)
		if paired && err == nil && strings.TrimSpace(name) != "" {
			headers[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
		}
	}
	password, _ := user.Password()
	headers["authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	return headers
}
