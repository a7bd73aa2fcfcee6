package orbit

import "context"

// Tracer carries a trace from a submit to the task's handler and on to its events' consumers.
type Tracer interface {
	// Parent returns the W3C traceparent of the span in ctx, or "".
	Parent(ctx context.Context) string
	// Start begins a span under a traceparent, which may be empty.
	Start(ctx context.Context, name, parent string) (_ context.Context, end func(error))
}

// Tracing makes a client pass traces on.
func Tracing(tracer Tracer) ClientOption { return func(c *Client) { c.tracer = tracer } }

func (c *Client) span(ctx context.Context, name, parent string) (_ context.Context, end func(error)) {
	if c.tracer == nil {
		return ctx, func(error) {}
	}
	return c.tracer.Start(ctx, name, parent)
}

func (c *Client) trace(ctx context.Context, request *TaskRequest) {
	if c.tracer != nil && request.Trace == "" {
		request.Trace = c.tracer.Parent(ctx)
	}
}
