package faults

import (
	"regexp"
	"slices"
	"strings"
)

// Request is what a client sends in one go: SQL statements, an HTTP request or a WebSocket message.
type Request struct {
	// SQL is the statements that it runs, if any. A bound value is not part of them.
	SQL string
	// Text is all that it says, bound values included.
	Text string
	// Transaction is the Text of the requests since the connection's last BEGIN, this one included.
	Transaction string

	raw []byte
}

var (
	begins  = regexp.MustCompile(`(?i)^(BEGIN|START TRANSACTION)`)
	commits = regexp.MustCompile(`(?i)(^|;)COMMIT$`)
)

// transactionTail is how much of a transaction a later request can still see.
const transactionTail = 64 << 10

// within sets the request's Transaction, and returns what the next request inherits.
func (r *Request) within(earlier string) string {
	if begins.MatchString(r.SQL) {
		earlier = ""
	}
	if r.Transaction = earlier + r.Text; r.Commits() {
		return ""
	}
	return r.Transaction[max(0, len(r.Transaction)-transactionTail):]
}

// Commits reports whether the request ends with COMMIT.
func (r *Request) Commits() bool { return commits.MatchString(r.SQL[max(0, len(r.SQL)-8):]) }

// Match picks a request. The calls of one proxy's matches never overlap.
type Match func(*Request) bool

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// Mentioning matches a request that holds all of the texts.
func Mentioning(texts ...string) Match {
	return func(r *Request) bool { return containsAll(r.Text, texts) }
}

// CommitOf matches the COMMIT of a transaction that holds all of the texts, such as a table's name.
func CommitOf(texts ...string) Match {
	return func(r *Request) bool { return r.Commits() && containsAll(r.Transaction, texts) }
}

// Nth matches the nth request, from 1, that match does.
func Nth(n int, match Match) Match {
	return func(r *Request) bool {
		if !match(r) {
			return false
		}
		n--
		return n == 0
	}
}

// Effect is what a trap does to the connection of the request that it catches.
type Effect int

const (
	// DropRequest closes the connection before the server has the request.
	DropRequest Effect = iota
	// DropReply lets the server carry the request out, and closes the connection in place of the reply.
	DropReply
	// StallRequest silences the connection before the request, until [Proxy.Restore] or [Proxy.Cut].
	StallRequest
	// StallMidRequest does so after half of the request.
	StallMidRequest
	// StallReply does so after the request. A large reply then blocks the server.
	StallReply
)

func (e Effect) String() string {
	return [...]string{"drop request", "drop reply", "stall request", "stall mid-request", "stall reply"}[e]
}

// Trap is a fault that waits for its request, and fires once.
type Trap struct {
	proxy  *Proxy
	effect Effect
	match  Match
	fired  chan struct{}
}

// Arm sets a trap.
func (p *Proxy) Arm(effect Effect, match Match) *Trap {
	trap := &Trap{p, effect, match, make(chan struct{})}
	p.update(func() { p.traps = append(p.traps, trap) })
	return trap
}

func (p *Proxy) catch(request *Request) (trap *Trap) {
	p.changed.L.Lock()
	defer p.changed.L.Unlock()
	if i := slices.IndexFunc(p.traps, func(trap *Trap) bool { return trap.match(request) }); i >= 0 {
		trap = p.traps[i]
		p.traps = slices.Delete(p.traps, i, i+1)
	}
	return trap
}

// Fired closes when the trap has caught its request.
func (t *Trap) Fired() <-chan struct{} { return t.fired }

// HasFired reports whether Fired has closed.
func (t *Trap) HasFired() bool {
	select {
	case <-t.fired:
		return true
	default:
		return false
	}
}

// Await waits until the trap has fired, and fails the test if it never does.
func (t *Trap) Await() {
	t.proxy.t.Helper()
	Await(t.proxy.t, "the fault to fire: "+t.effect.String(), t.fired)
}

// Disarm removes the trap, and reports whether it had caught a request.
func (t *Trap) Disarm() (fired bool) {
	p := t.proxy
	p.update(func() {
		fired = !slices.Contains(p.traps, t)
		p.traps = slices.DeleteFunc(p.traps, func(other *Trap) bool { return other == t })
	})
	return fired
}
