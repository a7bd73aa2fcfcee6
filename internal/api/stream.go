package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/service"
	"github.com/orbit-tasks/orbit/internal/wire"
)

// socket carries a stream over one WebSocket: a reader takes credit and reports, and a writer
// sends grants and answers.
type socket[G, R any] struct {
	*service.Stream[G, R]
	conn   *wire.Conn
	format wire.Format
	budget *rest.Budget
	// unanswered holds a reply for each message with reports, in order.
	unanswered chan *reply
	changed    chan struct{}

	mu sync.Mutex
	// clockZero is a moment on this node's clock by which the client's clock had passed 0.
	clockZero time.Time
	stopping  bool
}

type reply struct {
	done    chan struct{}
	answers []*orbit.Answer
}

type streamQuery struct {
	Worker string `json:"worker,omitzero" doc:"The name under which attempts are recorded."`
}

func (a *API) streamRoute[G, R any](route rest.Route, open func(c *call, worker string) (*service.Stream[G, R], error)) {
	route.Status, route.Query = http.StatusSwitchingProtocols, reflect.TypeFor[streamQuery]()
	a.Raw(route, func(c *call) error {
		var query streamQuery
		if err := rest.ReadQuery(c.Request, &query); err != nil {
			return err
		}
		stream, err := open(c, query.Worker)
		if err != nil {
			return err
		}
		return a.serveStream(c, stream)
	})
}

func (a *API) serveStream[G, R any](c *call, stream *service.Stream[G, R]) error {
	a.streams.Add(1)
	defer a.streams.Done()
	defer stream.Close()
	if !strings.EqualFold(c.Header.Get("Upgrade"), "websocket") {
		return orbit.CodeInvalid.Errorf("this route is a WebSocket; connect with a WebSocket client")
	}
	accepted, err := websocket.Accept(c.Writer, c.Request, nil)
	if err != nil {
		return nil // Accept has written its own reply.
	}
	s := &socket[G, R]{
		Stream: stream, conn: wire.NewConn(accepted, orbit.MaxRequestBytes), format: wire.Accepted(c.Request), budget: &a.Budget,
		unanswered: make(chan *reply, wire.MaxUnanswered), changed: make(chan struct{}, 1),
	}
	ctx, end := context.WithCancelCause(context.WithoutCancel(c.Context()))
	var helpers sync.WaitGroup
	helpers.Go(func() { end(s.read(ctx)) })
	helpers.Go(func() {
		if refusal := a.service.Revoked(ctx, c.Who); refusal != nil {
			end(refusal)
		}
	})
	end(s.write(ctx, a.service.Serving.Done(), a.service.Engine.Outage))
	stream.Withdraw()

	if refusal, ok := errors.AsType[*orbit.Error](context.Cause(ctx)); ok {
		status := websocket.StatusPolicyViolation
		if refusal.Code.Temporary() {
			status = websocket.StatusGoingAway
		}
		// The protocol allows a reason 123 bytes.
		reason := refusal.Error()
		_ = s.conn.Close(status, strings.ToValidUTF8(reason[:min(len(reason), 123)], ""))
	}
	_ = s.conn.CloseNow()
	helpers.Wait()
	return nil
}

func (s *socket[G, R]) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *socket[G, R]) read(ctx context.Context) error {
	for {
		share := &rest.Share{Budget: s.budget}
		up, err := s.receive(ctx, share)
		if err != nil {
			share.Release()
			return err
		}
		if len(up.Reports) == 0 {
			share.Release()
			s.Add(up.Credit)
		} else if err := s.apply(ctx, up, share); err != nil {
			return err
		}
	}
}

// receive reads and checks one message. Without room for it the link ends, and the client sends its reports again.
func (s *socket[G, R]) receive(ctx context.Context, share *rest.Share) (*wire.Up[R], error) {
	data, _, err := s.conn.ReceiveThrough(func(message io.Reader) io.Reader { return share.Meter(ctx, message) })
	if err != nil {
		return nil, fmt.Errorf("reading: %w", err)
	}
	defer data.Free()
	received, up := time.Now(), &wire.Up[R]{}
	if err := rest.CheckParts(data.Bytes()); err != nil {
		return nil, err
	}
	if err := jsonx.DecodeStrict(data.Bytes(), up); err != nil {
		return nil, orbit.CodeInvalid.Errorf("%v", err)
	}
	if err := cmp.Or(queue.CheckRange("credit", &up.Credit, 0, wire.MaxCredit, 32), queue.CheckCount("reports", len(up.Reports))); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if up.Clock != 0 {
		s.clockZero = received.Add(-time.Duration(up.Clock) * time.Microsecond)
	}
	if s.stopping = s.stopping || up.Stop; s.stopping {
		up.Credit = 0
		s.wake()
	}
	return up, nil
}

// apply hands reports to the engine, and releases their share once they are answered.
func (s *socket[G, R]) apply(ctx context.Context, up *wire.Up[R], share *rest.Share) error {
	pending := &reply{done: make(chan struct{})}
	select {
	case s.unanswered <- pending:
	case <-ctx.Done():
		share.Release()
		return ctx.Err()
	}
	count := len(up.Reports)
	command, answers := s.Prepare(up.Reports)
	s.Report(command, up.Credit, func(err *orbit.Error) {
		if err != nil {
			pending.answers = slices.Repeat([]*orbit.Answer{{Error: err}}, count)
		} else {
			pending.answers = answers
		}
		share.Release()
		close(pending.done)
		s.wake()
	})
	return nil
}

func (s *socket[G, R]) write(ctx context.Context, draining <-chan struct{}, outage func() error) error {
	ping := time.NewTimer(wire.PingEvery)
	var oldest *reply
	for leaving, toldStopped := false, false; ; {
		mustSend := false
		select {
		case <-ctx.Done():
			return nil
		case <-draining:
			leaving, draining = true, nil
		case <-ping.C:
			mustSend = true
		case <-s.changed:
		case <-s.Ready():
		}
		var down wire.Down[G, orbit.Answer]
		down.Answers, oldest = s.answered(oldest)
		s.mu.Lock()
		s.stopping = s.stopping || leaving
		stopping, clockZero := s.stopping, s.clockZero
		s.mu.Unlock()
		// Withdrawing comes before collecting, so that no grant can follow Stopped.
		stopped := stopping && !s.Withdraw()
		news := s.Collect()
		if news.Err != nil && !news.Err.Code.Temporary() {
			return news.Err
		}
		down.Grants = make([]*G, len(news.Grants))
		for i := range news.Grants {
			down.Grants[i] = new(s.View(&news.Grants[i]))
		}
		if len(down.Grants) > 0 && !clockZero.IsZero() {
			down.Clock = news.Since.Sub(clockZero).Microseconds()
		}
		down.Renew, down.Stopped = news.Renew, stopped && !toldStopped
		if mustSend || len(down.Grants)+len(down.Answers) > 0 || down.Renew || down.Stopped {
			if err := s.conn.Send(s.format, &down); err != nil {
				return fmt.Errorf("writing: %w", err)
			}
			ping.Reset(wire.PingEvery)
		}
		if err := outage(); err != nil {
			return err
		}
		// The client resends to another node whatever is left unanswered.
		if toldStopped = toldStopped || stopped; leaving && stopped {
			return orbit.CodeUnavailable.Errorf("the node is shutting down; connect again")
		}
	}
}

// answered takes the answers that are ready, in order, and returns the reply that they stop at.
func (s *socket[G, R]) answered(oldest *reply) (answers []*orbit.Answer, waiting *reply) {
	for ; ; oldest = nil {
		if oldest == nil {
			select {
			case oldest = <-s.unanswered:
			default:
				return answers, nil
			}
		}
		select {
		case <-oldest.done:
			answers = append(answers, oldest.answers...)
		default:
			return answers, oldest
		}
	}
}
