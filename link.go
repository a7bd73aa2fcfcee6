package orbit

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/orbit-tasks/orbit/internal/wire"
)

// link is a stream of grants from whichever node answers. It outlives its connections, and resends
// each report until it is answered.
type link[G any] struct {
	client *Client
	target string
	origin time.Time
	// granted takes a grant that began no earlier than since. It must free the slot later.
	granted func(grant *G, since time.Time)
	// renewAll is called when a node asks for heartbeats.
	renewAll func()
	// crew runs the handlers.
	crew crew
	wake chan struct{}
	// changed fires when the link may have become quiet.
	changed chan struct{}

	mu sync.Mutex
	// free is the slots with no grant, and offered those of them that this connection has as credit.
	free, offered int
	unsent        []*report
	// unanswered holds the messages that the node has not answered, and open counts all reports with no final answer.
	unanswered [][]*report
	open       int
	stopping   bool
	// mayBeGranted is set while a connection can still bring grants.
	mayBeGranted bool
}

// report is an encoded report and what to do with its answer.
type report struct {
	data   json.RawMessage
	sentAt time.Time
	// answered gets an answer that repeating would not change, and a moment before the node acted.
	answered func(answer Answer, sentAt time.Time)
}

// resendAfter spaces the repeats of a report that a node could not store.
const resendAfter = 100 * time.Millisecond

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *link[G]) update(change func()) {
	l.mu.Lock()
	change()
	l.mu.Unlock()
	signal(l.wake)
}

func (l *link[G]) send(r *report) {
	l.update(func() { l.unsent, l.open = append(l.unsent, r), l.open+1 })
}

// finish sends a grant's last report, and offers its slot again in the same message.
func (l *link[G]) finish(r *report) {
	l.update(func() { l.unsent, l.open, l.free = append(l.unsent, r), l.open+1, l.free+1 })
}

// stop takes no more grants.
func (l *link[G]) stop() { l.update(func() { l.stopping = true }) }

// quiet reports whether all slots are free, no grant can come, and how many reports are open.
func (l *link[G]) quiet(slots int) (quiet bool, open int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.free >= slots && !l.mayBeGranted, l.open
}

// run connects again and again until ctx ends, or until a node refuses for good.
func (l *link[G]) run(ctx context.Context) error {
	for tries := 1; ctx.Err() == nil; tries++ {
		base, failed := l.client.nodes.Current()
		start := time.Now()
		err := l.connect(ctx, base)
		if ctx.Err() != nil {
			break
		}
		if refusal, ok := errors.AsType[*Error](err); ok && !refusal.Code.Temporary() {
			return err
		}
		if time.Since(start) > wire.DeadAfter/2 {
			tries = 1
		}
		if tries == 1 && websocket.CloseStatus(err) != websocket.StatusGoingAway {
			l.client.log.Warn("no connection to Orbit; trying again", "node", base, "error", err)
		}
		failed()
		l.client.nodes.Pause(ctx, tries)
	}
	return nil
}

func (l *link[G]) dial(ctx context.Context, base string) (*wire.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, wire.DeadAfter)
	defer cancel()
	header := l.client.nodes.Header.Clone()
	header.Set("Accept", string(wire.MessagePack))
	//nolint:bodyclose // The library closes it.
	socket, response, err := websocket.Dial(ctx, base+l.target, &websocket.DialOptions{HTTPClient: l.client.nodes.HTTP, HTTPHeader: header})
	handshake := request{method: http.MethodGet}
	switch {
	case err == nil:
		return wire.NewConn(socket, wire.MaxDownBytes), nil
	case response != nil && response.Body != nil:
		return nil, handshake.refusal(response)
	default:
		return nil, handshake.unanswered(err)
	}
}

func (l *link[G]) connect(ctx context.Context, base string) error {
	conn, err := l.dial(ctx, base)
	if err != nil {
		return err
	}
	l.update(func() { l.mayBeGranted = !l.stopping })
	ctx, hangUp := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	var writer sync.WaitGroup
	// The reader finds out why a write failed, and first takes what the node had still sent.
	writer.Go(func() { l.write(ctx, conn) })
	err = l.read(conn)
	hangUp()
	writer.Wait()
	l.update(func() {
		l.unsent = append(slices.Concat(l.unanswered...), l.unsent...)
		l.unanswered, l.offered, l.mayBeGranted = nil, 0, false
	})
	signal(l.changed)
	return err
}

func (l *link[G]) write(ctx context.Context, conn *wire.Conn) {
	ping := time.NewTimer(0)
	for toldStop := false; ; {
		mustSend := false
		select {
		case <-ctx.Done():
			return
		case <-ping.C:
			mustSend = true
		case <-l.wake:
			// Handlers that are about to end can then share the message.
			l.crew.awaitStarts()
			runtime.Gosched()
		}
		up := l.next()
		if up.Stop = up.Stop && !toldStop; mustSend || up.Stop || up.Credit > 0 || len(up.Reports) > 0 {
			if conn.Send(wire.JSON, &up) != nil {
				return
			}
			toldStop = toldStop || up.Stop
			ping.Reset(wire.PingEvery)
		}
	}
}

// next takes what there is to send.
func (l *link[G]) next() wire.Up[json.RawMessage] {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	up := wire.Up[json.RawMessage]{Clock: now.Sub(l.origin).Microseconds(), Stop: l.stopping}
	if len(l.unanswered) >= wire.MaxUnanswered {
		return up
	}
	if !l.stopping {
		up.Credit, l.offered = l.free-l.offered, l.free
	}
	if count := fitting(l.unsent, func(r *report) int { return len(r.data) }); count > 0 {
		for _, r := range l.unsent[:count] {
			up.Reports, r.sentAt = append(up.Reports, r.data), now
		}
		l.unanswered = append(l.unanswered, l.unsent[:count:count])
		if l.unsent = slices.Clone(l.unsent[count:]); len(l.unsent) > 0 {
			signal(l.wake)
		}
	}
	return up
}

func (l *link[G]) read(conn *wire.Conn) error {
	for {
		var down wire.Down[G, Answer]
		if err := conn.Receive(&down); err != nil {
			return err
		}
		var reports []*report
		l.mu.Lock()
		for len(reports) < len(down.Answers) && len(l.unanswered) > 0 {
			reports, l.unanswered = append(reports, l.unanswered[0]...), l.unanswered[1:]
		}
		l.free, l.offered = l.free-len(down.Grants), l.offered-len(down.Grants)
		l.mayBeGranted = l.mayBeGranted && !down.Stopped
		l.mu.Unlock()

		for _, grant := range down.Grants {
			l.granted(grant, l.origin.Add(time.Duration(down.Clock)*time.Microsecond))
		}
		l.settle(reports, down.Answers)
		if down.Renew {
			l.renewAll()
		}
		signal(l.changed)
	}
}

func (l *link[G]) settle(reports []*report, answers []*Answer) {
	var again []*report
	for i, r := range reports {
		if i >= len(answers) || answers[i].Error != nil && answers[i].Error.Code.Temporary() {
			again = append(again, r)
		} else {
			r.answered(*answers[i], r.sentAt)
		}
	}
	l.update(func() { l.open -= len(reports) - len(again) })
	if len(again) > 0 {
		time.AfterFunc(resendAfter, func() { l.update(func() { l.unsent = append(again, l.unsent...) }) })
	}
}
