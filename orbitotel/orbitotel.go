// Package orbitotel carries OpenTelemetry traces through Orbit: from a submit or an Outbox to the
// task's handler, its follow-ups and the consumers of its events.
//
//	tracer := orbitotel.New(otel.GetTracerProvider())
//	client, err := orbit.Connect(ctx, url, token, orbit.Tracing(tracer))
//	box, err := outbox.New(ctx, db, outbox.Tracing(tracer))
package orbitotel

import (
	"context"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/orbit-tasks/orbit"
)

const traceparent = "traceparent"

type tracer struct{ spans trace.Tracer }

// New returns a tracer whose spans come from provider.
func New(provider trace.TracerProvider) orbit.Tracer {
	return tracer{provider.Tracer("github.com/orbit-tasks/orbit/orbitotel")}
}

func (tracer) Parent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparent]
}

func (t tracer) Start(ctx context.Context, name, parent string) (context.Context, func(error)) {
	// A task with no trace starts its own. It must not join a span that the worker happens to run under.
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparent: parent})
	ctx, span := t.spans.Start(ctx, name, trace.WithSpanKind(trace.SpanKindConsumer))
	return ctx, func(err error) {
		if err != nil {
			span.RecordError(err)
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}
}
