package queue

import (
	"cmp"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Ack is the record of a delivery that is over.
type Ack struct {
	Track, Seq          int64
	Attempts, Fence, At int64
	Skipped             bool
}

// Push is where and how a webhook's delivery goes.
type Push struct {
	URL     string
	Timeout time.Duration
	Secrets []string
}

// lease is how long a delivery is leased. A webhook's outlasts its call, so it needs no renewal.
func (f *feed) lease() orbit.Duration {
	if f.Pushes {
		return max(f.Settings.Lease, f.Settings.Webhook.Timeout+orbit.Duration(5*time.Second))
	}
	return f.Settings.Lease
}

func (s *State) grantDeliveries(name string, claims []*Claim) {
	f, want := s.feedNamed(name), 0
	var open []*Claim
	for _, claim := range claims {
		switch {
		case f == nil:
			claim.Err = NoSubscription(s.Name, name)
		case f.Pushes != claim.Push:
			claim.Err = orbit.CodeWrongState.Errorf("subscription %q pushes to a webhook, so it cannot also be received; make another", name)
		default:
			open, want = append(open, claim), min(want+claim.Max, turnLimit)
		}
	}
	if want == 0 || !f.onOffer() {
		return
	}
	s.admitEvents(f, want-len(f.track.front(f.track.ready, anyRank, want)))
	items := f.track.front(f.track.ready, anyRank, want)
	budget := grantBudget{}
	for i, item := range items {
		if !budget.take(item.Size) {
			items = items[:i]
			break
		}
		s.journal.announce(item.Seq)
	}
	var push *Push
	if f.Pushes {
		push = &Push{f.Settings.Webhook.URL, time.Duration(f.Settings.Webhook.Timeout), []string{f.Secrets.Current}}
		if f.Secrets.PreviousUntil > s.now {
			push.Secrets = append(push.Secrets, f.Secrets.Previous)
		}
	}
	for item, claim := range deal(items, open) {
		f.track.lease(item, claim.Worker, s.now+micros(f.lease()))
		claim.Grants = append(claim.Grants, Grant{
			task: Task{queue: &s.Ref, Item: *item}, validFor: f.lease(), subscription: f.ID, event: s.journal.get(item.Seq).Body, Push: push,
		})
	}
}

func (g *Grant) deliveryReceipt() DeliveryReceipt {
	return DeliveryReceipt{DeliveryID{g.task.queue.ID, g.subscription, g.task.Item.Seq}, g.task.Item.Fence}
}

// Delivery returns the grant as a consumer sees it. Of the event, only the id and the bytes are filled in.
func (g *Grant) Delivery() orbit.Delivery {
	receipt, item := g.deliveryReceipt(), &g.task.Item
	return orbit.Delivery{
		ID: receipt.DeliveryID.String(), Receipt: receipt.String(), Attempt: int(item.Attempt), ExpiresAt: Time(item.Rank), ValidFor: g.validFor,
		Event: orbit.Event{ID: EventID(receipt.Queue, item.Seq), Raw: g.event},
	}
}

// DeliveryReport is a consumer's word on a delivery.
type DeliveryReport struct {
	Receipt DeliveryReceipt
	given   orbit.DeliveryReport
	// unsent is as in Report.
	unsent *Item

	Answer orbit.Answer
}

// NewDeliveryReport checks a report.
func NewDeliveryReport(given orbit.DeliveryReport) (*DeliveryReport, *orbit.Error) {
	switch given.Action {
	case orbit.DeliveryAck, orbit.DeliveryNack, orbit.DeliveryExtend, orbit.DeliveryRelease:
	default:
		return nil, orbit.CodeInvalid.Errorf(`action is %.40q; it must be "ack", "nack", "extend" or "release"`, given.Action)
	}
	given.Error = clip(given.Error)
	receipt, err := ParseDeliveryReceipt(given.Receipt)
	return &DeliveryReport{Receipt: receipt, given: given}, cmp.Or(err, checkDelay("retry_after", given.RetryAfter))
}

// DeliveryReports applies reports in order.
type DeliveryReports []*DeliveryReport

// Weight implements Command.
func (c DeliveryReports) Weight() (items, bytes int) { return len(c), 0 }

func (c DeliveryReports) announce(s *State) {
	for _, report := range c {
		if f := s.feedByID(report.Receipt.Subscription); f != nil {
			f.track.items.announce(report.Receipt.Seq)
		}
	}
}

func (c DeliveryReports) apply(s *State) {
	feeds := make([]*feed, len(c))
	for i, report := range c {
		if feeds[i] = s.feedByID(report.Receipt.Subscription); feeds[i] == nil {
			continue
		}
		if item := feeds[i].track.items.get(report.Receipt.Seq); item == nil {
			feeds[i].track.acks.announce(report.Receipt.Seq)
		} else {
			feeds[i].track.announceLine(item.Key)
		}
	}
	for i, report := range c {
		report.Answer = report.applyTo(s, feeds[i])
	}
}

func (r *DeliveryReport) applyTo(s *State, f *feed) (answer orbit.Answer) {
	var item *Item
	if f != nil {
		item = f.track.items.get(r.Receipt.Seq)
	}
	if !item.leasedWith(r.Receipt.Fence) || !item.isSameLease(r.unsent) {
		if f == nil || !r.isRepeat(f, item) {
			answer.Error = orbit.CodeLeaseLost.Errorf("this receipt of delivery %s is not the current one, so nothing changed", r.Receipt.DeliveryID)
		}
		return answer
	}
	var delay time.Duration
	switch r.given.Action {
	case orbit.DeliveryAck:
		f.Acked++
		s.endDelivery(f, item, false)
	case orbit.DeliveryExtend:
		f.track.move(item, LeaseLane, s.now+micros(f.lease()))
		answer.Renewal = &orbit.Renewal{ExpiresAt: Time(item.Rank), ValidFor: f.lease()}
	case orbit.DeliveryRelease:
		assign((*orbit.Duration)(&delay), r.given.RetryAfter)
		item.Reported = true
		f.track.handBack(item, delay)
	default:
		delay = backoff(item.Attempt-item.Excused, item.Fence, 5*time.Minute)
		assign((*orbit.Duration)(&delay), r.given.RetryAfter)
		item.Error, item.Reported = cmp.Or(r.given.Error, "the consumer gave no reason"), true
		f.fail(item, !r.given.Permanent, delay)
	}
	return answer
}

// isRepeat reports whether this same report is what ended the attempt.
func (r *DeliveryReport) isRepeat(f *feed, item *Item) bool {
	if item != nil {
		return item.Fence == r.Receipt.Fence && item.Reported && (r.given.Action == orbit.DeliveryNack || r.given.Action == orbit.DeliveryRelease)
	}
	ack := f.track.acks.get(r.Receipt.Seq)
	return r.given.Action == orbit.DeliveryAck && ack != nil && !ack.Skipped && ack.Fence == r.Receipt.Fence
}

func (f *feed) fail(item *Item, mayRetry bool, delay time.Duration) {
	if mayRetry && item.Attempt-item.Excused < int64(f.Settings.MaxAttempts) {
		f.track.retry(item, delay)
	} else {
		f.track.hold(item)
	}
}

func (s *State) endDelivery(f *feed, item *Item, skipped bool) {
	f.track.finish(item)
	f.track.acks.put(&Ack{Track: f.Track, Seq: item.Seq, Attempts: item.Attempt, Fence: item.Fence, At: s.now, Skipped: skipped})
}

func (s *State) expireDeliveries(f *feed, steady time.Duration) {
	for _, item := range f.track.expired(steady, time.Duration(f.lease())) {
		item.Error = fmt.Sprintf("the lease of consumer %q ran out with no report", item.Worker)
		f.fail(item, true, 0)
	}
}
