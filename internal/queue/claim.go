package queue

import (
	"iter"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Claim asks for leases. Unlike a command, one that gets nothing needs no commit.
type Claim struct {
	// Subscription is empty in a claim for tasks.
	Subscription string
	Worker       string
	Max          int
	// Push is set by a node that calls the subscription's webhook.
	Push bool

	Grants []Grant
	Err    *orbit.Error
}

// Grant is a new lease, on a task or on a delivery.
type Grant struct {
	// task holds only the item if the grant is a delivery.
	task         Task
	validFor     orbit.Duration
	keyState     []byte
	dependencies []dependency
	resultBytes  int64

	subscription int64
	event        []byte
	Push         *Push
}

// Bytes is roughly the size of the grant on the wire.
func (g *Grant) Bytes() int {
	return int(g.task.Item.Size+g.resultBytes) + len(g.task.Item.Error) + len(g.keyState) + rowOverhead
}

func (g *Grant) receipt() Receipt {
	return Receipt{TaskID{g.task.queue.ID, g.task.Item.Seq}, g.task.Item.Fence}
}

// Lease returns the grant as a worker sees it.
func (g *Grant) Lease() orbit.Lease {
	lease := orbit.Lease{
		Receipt: g.receipt().String(), Fence: g.task.Item.Fence, ExpiresAt: Time(g.task.Item.Rank), ValidFor: g.validFor,
		KeyState: jsonx.OrNull(g.keyState), Task: g.task.View(),
	}
	for i := range g.dependencies {
		lease.Dependencies = append(lease.Dependencies, g.dependencies[i].view(g.task.queue.ID))
	}
	return lease
}

// HandBack returns the command that undoes grants which never reached their holder.
func HandBack(grants []Grant) Command {
	var leases Reports
	var deliveries DeliveryReports
	for i := range grants {
		if grants[i].subscription == 0 {
			leases = append(leases, &Report{Receipt: grants[i].receipt(), given: orbit.Report{Release: &orbit.Release{}}, unsent: &grants[i].task.Item})
		} else {
			deliveries = append(deliveries, &DeliveryReport{Receipt: grants[i].deliveryReceipt(), given: orbit.DeliveryReport{Action: orbit.DeliveryRelease}, unsent: &grants[i].task.Item})
		}
	}
	return Commands{leases, deliveries}
}

// OnOffer reports whether a claim might get something now.
func (s *State) OnOffer(subscription string) bool {
	if subscription == "" {
		return s.tasksOnOffer()
	}
	// A claim on a subscription that is gone must get a turn, to be told so.
	f := s.feedNamed(subscription)
	return f == nil || f.onOffer()
}

func (s *State) grant(claims []*Claim) {
	bySubscription := map[string][]*Claim{}
	for _, claim := range claims {
		claim.Grants, claim.Err = nil, nil
		bySubscription[claim.Subscription] = append(bySubscription[claim.Subscription], claim)
	}
	s.grantTasks(bySubscription[""])
	for _, claim := range claims {
		if same := bySubscription[claim.Subscription]; claim.Subscription != "" && same[0] == claim {
			s.grantDeliveries(claim.Subscription, same)
		}
	}
}

// grantBudget bounds the bytes that one track hands out in a turn.
type grantBudget struct{ used int64 }

// take reports whether a grant fits. The first always does.
func (b *grantBudget) take(bytes int64) bool {
	first := b.used == 0
	b.used += max(bytes, 1)
	return first || b.used <= loadBudget
}

// cachedPayload is the largest payload that stays in memory while its task runs.
const cachedPayload = 2 << 10

func (s *State) grantTasks(claims []*Claim) {
	want := 0
	for _, claim := range claims {
		want += claim.Max
	}
	items := s.pick(s.allowance(want))
	for _, item := range items {
		s.specs.announce(item.Seq)
		if item.Key != "" {
			s.keyStates.announce(item.Key)
		}
		if item.HasProgress {
			s.progress.announce(item.Seq)
		}
	}
	for _, claim := range claims {
		claim.Grants = make([]Grant, 0, min(claim.Max, len(items)/len(claims)+1))
	}
	for item, claim := range deal(items, claims) {
		claim.Grants = append(claim.Grants, s.grantTask(item, claim.Worker))
	}
	s.countStarts(items)
	var dependants []*Grant
	for _, claim := range claims {
		for i := range claim.Grants {
			if claim.Grants[i].task.Item.Extra.Parents > 0 {
				dependants = append(dependants, &claim.Grants[i])
			}
		}
	}
	s.attachDependencies(dependants)
}

func (s *State) grantTask(item *Item, worker string) Grant {
	if item.Fence == 0 {
		s.Totals.FirstStarts++
		s.Totals.WaitedMicros += max(s.now-readySince(item.Rank), 0)
	}
	spec := s.specs.get(item.Seq)
	s.tasks.lease(item, worker, s.leaseEnd(item, s.now))
	grant := Grant{task: s.taskWith(item.Seq, spec, true), validFor: s.Settings.Lease}
	if item.Key != "" {
		if state := s.keyStates.get(item.Key); state != nil {
			grant.keyState = state.Value
		}
	}
	if len(spec.Payload) > cachedPayload {
		s.specs.forget(item.Seq)
	}
	return grant
}

// deal hands items to the claims in rounds, so that work spreads over the workers.
// The caller adds a grant to each claim that it is given.
func deal(items []*Item, claims []*Claim) iter.Seq2[*Item, *Claim] {
	return func(yield func(*Item, *Claim) bool) {
		for open := claims; len(items) > 0 && len(open) > 0; {
			var stillOpen []*Claim
			for _, claim := range open {
				if len(items) == 0 || len(claim.Grants) == claim.Max {
					continue
				}
				if !yield(items[0], claim) {
					return
				}
				items, stillOpen = items[1:], append(stillOpen, claim)
			}
			open = stillOpen
		}
	}
}

// leaseEnd is when a lease given or renewed now runs out, for an attempt that began at start.
// No heartbeat carries it past the timeout and a short time in which to report that.
func (s *State) leaseEnd(item *Item, start int64) int64 {
	lease := micros(s.Settings.Lease)
	grace := min(lease, (5 * time.Second).Microseconds())
	return min(s.now+lease, start+s.head(item.Seq).Timeout+grace)
}
