package orbitotel_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	_ "modernc.org/sqlite" // Registers "sqlite".

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/orbitotel"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/outbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// traced is a node, and a client whose spans are recorded.
type traced struct {
	*testing.T
	client   *orbit.Client
	provider trace.TracerProvider
	recorder *tracetest.SpanRecorder
}

func newTraced(t *testing.T) traced {
	node, recorder := orbittest.Start(t), tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	client := must(orbit.Connect(t.Context(), node.URL, node.Token, orbit.Tracing(orbitotel.New(provider))))
	t.Cleanup(client.Close)
	return traced{t, client, provider, recorder}
}

func (r traced) start(name string) (context.Context, trace.SpanContext) {
	ctx, span := r.provider.Tracer("test").Start(r.Context(), name)
	return ctx, span.SpanContext()
}

// expectSpan waits for a span to end, and checks whose child it is.
func (r traced) expectSpan(name string, parent trace.SpanContext) (span sdktrace.ReadOnlySpan) {
	r.Helper()
	faults.Eventually(r, "the span "+name, func() bool {
		ended := r.recorder.Ended()
		if i := slices.IndexFunc(ended, func(s sdktrace.ReadOnlySpan) bool { return s.Name() == name }); i >= 0 {
			span = ended[i]
		}
		return span != nil
	})
	if got := span.Parent(); got.TraceID() != parent.TraceID() || got.SpanID() != parent.SpanID() {
		r.Errorf("%s is under %s/%s, want %s/%s", name, got.TraceID(), got.SpanID(), parent.TraceID(), parent.SpanID())
	}
	return span
}

func TestOneTraceRunsFromTheOutboxToWorkersAndTheConsumer(t *testing.T) {
	r := newTraced(t)
	ctx, checkout := r.start("checkout")
	db := must(sql.Open("sqlite", filepath.Join(t.TempDir(), "shop.db")))
	defer func() { _ = db.Close() }()
	created := outbox.CreateTable(ctx, db)
	box := must(outbox.New(ctx, db, outbox.Tracing(orbitotel.New(r.provider))))
	tx := must(db.BeginTx(ctx, nil))
	if err := errors.Join(created, box.Add(ctx, tx, "billing", "charge", nil), tx.Commit()); err != nil {
		t.Fatal(err)
	}
	relaying, _ := r.start("a span that the relay runs under")
	must(box.Relay(r.client).Flush(relaying))

	biller, mailer, ledger := r.client.Queue("billing").Worker(), r.client.Queue("mail").Worker(), r.client.Queue("billing").Subscription("ledger")
	orbit.Handle(biller, "charge", func(_ context.Context, job *orbit.Job[any]) (any, error) {
		return nil, job.FollowUp("receipt", nil, orbit.InQueue("mail"))
	})
	orbit.Handle(mailer, "receipt", func(context.Context, *orbit.Job[any]) (any, error) { return nil, nil })
	must(ledger.Configure(ctx, orbit.SubscriptionUpdate{}))
	orbittest.Run(t, biller)
	orbittest.Run(t, mailer)
	orbittest.Run(t, ledger.Consumer(func(ctx context.Context, _ orbit.Event) error {
		_, span := r.provider.Tracer("test").Start(ctx, "book it")
		span.End()
		return nil
	}))

	r.expectSpan("run receipt", r.expectSpan("run charge", checkout).SpanContext())
	r.expectSpan("book it", r.expectSpan("consume ledger", checkout).SpanContext())
}

func TestEachTaskJoinsTheTraceOfItsOwnSubmit(t *testing.T) {
	r := newTraced(t)
	queue := r.client.Queue("q")
	ctx, submitter := r.start("request")
	must(queue.Submit(ctx, "single", nil))
	must(queue.SubmitBatch(ctx, []orbit.TaskRequest{{Type: "batch"}}))
	must(queue.SubmitAtomic(ctx, []orbit.TaskRequest{{Type: "atomic"}}))
	must(queue.Submit(t.Context(), "untraced", nil))

	worker := queue.Worker()
	orbit.Handle(worker, orbit.AnyType, func(context.Context, *orbit.Job[any]) (any, error) {
		return nil, orbit.Permanent(errors.New("declined"))
	})
	running, _ := r.start("a span that the worker runs under")
	stopped := make(chan error)
	go func() { stopped <- worker.Run(running) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Errorf("running the worker: %v", err)
		}
	})

	for _, name := range []string{"run single", "run batch", "run atomic"} {
		r.expectSpan(name, submitter)
	}
	if status := r.expectSpan("run untraced", trace.SpanContext{}).Status(); status.Code != codes.Error {
		t.Errorf("a failed attempt has the status %+v", status)
	}
}
