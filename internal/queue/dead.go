package queue

import (
	"github.com/orbit-tasks/orbit"
)

// Revisit redelivers or skips a dead delivery.
type Revisit struct {
	ID   DeliveryID
	Skip bool

	Info *orbit.DeliveryInfo
	Err  *orbit.Error
}

// Weight implements Command.
func (c *Revisit) Weight() (items, bytes int) { return 1, 0 }

func (c *Revisit) announce(s *State) {
	if f := s.feedByID(c.ID.Subscription); f != nil {
		f.track.items.announce(c.ID.Seq)
		s.journal.announce(c.ID.Seq)
	}
}

func (c *Revisit) apply(s *State) {
	if c.Info, c.Err = s.delivery(c.ID), nil; c.Info == nil {
		c.Err = NoDelivery(c.ID.String())
		return
	}
	f := s.feedByID(c.ID.Subscription)
	item := f.track.items.get(c.ID.Seq)
	switch dead := c.Info.State == orbit.DeliveryDead; {
	case dead && c.Skip:
		s.endDelivery(f, item, true)
	case dead:
		item.Excused = item.Attempt
		f.track.retry(item, 0)
	case c.Skip != (c.Info.State == orbit.DeliverySkipped):
		// Anything else is a repeat of a call that has had its effect.
		c.Err = orbit.CodeWrongState.Errorf("the delivery is %s; only a dead one can be redelivered or skipped", c.Info.State)
	}
	c.Info = s.delivery(c.ID)
}

// delivery describes a delivery, or returns nil if there is none.
func (s *State) delivery(id DeliveryID) *orbit.DeliveryInfo {
	f := s.feedByID(id.Subscription)
	if f == nil {
		return nil
	}
	event := s.journal.get(id.Seq)
	if event == nil {
		return nil
	}
	info := &orbit.DeliveryInfo{
		ID: id.String(), Queue: s.Name, Subscription: f.Name, EventID: EventID(s.ID, id.Seq),
		TaskID: TaskID{s.ID, event.TaskSeq}.String(), State: orbit.DeliveryPending,
	}
	if item := f.track.items.get(id.Seq); item != nil {
		info.Attempts, info.Error = int(item.Attempt), item.Error
		switch item.Lane {
		case LeaseLane:
			info.State = orbit.DeliveryLeased
		case HeldLane:
			info.State, info.DiedAt = orbit.DeliveryDead, Time(item.Rank)
		}
		return info
	}
	switch ack := f.track.acks.get(id.Seq); {
	case ack != nil && ack.Skipped:
		info.State, info.Attempts = orbit.DeliverySkipped, int(ack.Attempts)
	case ack != nil:
		info.State, info.Attempts, info.AcknowledgedAt = orbit.DeliveryAcked, int(ack.Attempts), Time(ack.At)
	case id.Seq <= f.Cursor || !f.matches(event):
		return nil
	}
	return info
}

// Delivery describes a delivery. It returns nil if there is none.
func (s *State) Delivery(id DeliveryID) (info *orbit.DeliveryInfo, err error) {
	defer catch(&err)
	return s.delivery(id), nil
}

// Dead returns a page of a subscription's dead deliveries that died after a tick, or nil if there is no such subscription.
func (s *State) Dead(name string, after int64, limit int) (page *orbit.DeliveryPage, err error) {
	defer catch(&err)
	f := s.feedNamed(name)
	if f == nil {
		return nil, nil
	}
	page = &orbit.DeliveryPage{}
	items := must(s.source.Lane(f.Track, HeldLane, Position{Rank: after + 1}, limit+1))
	if len(items) > limit {
		items, page.NextCursor = items[:limit], Cursor(items[limit-1].Rank)
	}
	seqs := make([]int64, len(items))
	for i, item := range items {
		seqs[i] = f.track.items.adopt(item).Seq
	}
	for _, head := range must(s.source.EventHeadsAt(seqs)) {
		s.journal.adopt(head)
	}
	for _, seq := range seqs {
		page.Deliveries = append(page.Deliveries, *s.delivery(DeliveryID{s.ID, f.ID, seq}))
	}
	return page, nil
}
