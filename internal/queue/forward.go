package queue

import (
	"time"

	"github.com/orbit-tasks/orbit"
)

// Forward is a follow-up for another queue. It is recorded with the success that makes it, admitted
// by its queue in a later commit, and only then deleted.
type Forward struct {
	Seq         int64
	Queue       string
	SubmittedBy string
	Request     orbit.TaskRequest
}

// forwardRecheck is how soon another node takes over the forwards of one that has died.
const forwardRecheck = time.Second

func (s *State) recordForward(request orbit.TaskRequest, by string) {
	s.forwards.put(&Forward{Seq: s.tick(), Queue: request.Queue, SubmittedBy: by, Request: request})
	s.noteSize(len(request.Payload))
	s.Chores.Forwards++
}

// Arrival admits forwards from one queue, which come in order. The queue remembers the last that it
// took from each sender, so a repeat makes no task however late it comes.
type Arrival struct {
	from   string
	seqs   []int64
	drafts []*Draft
}

// NewArrival returns the command for forwards from the named queue.
func NewArrival(from string, forwards []*Forward) (*Arrival, *orbit.Error) {
	arrival := &Arrival{from: from}
	for _, forward := range forwards {
		draft, err := NewDraft(&forward.Request, forward.SubmittedBy)
		if err != nil {
			return nil, err
		}
		arrival.seqs, arrival.drafts = append(arrival.seqs, forward.Seq), append(arrival.drafts, draft)
	}
	return arrival, nil
}

// Weight implements Command.
func (c *Arrival) Weight() (items, bytes int) { return draftWeight(c.drafts) }

func (c *Arrival) announce(s *State) { s.announceDrafts(c.drafts) }

func (c *Arrival) apply(s *State) {
	mark := s.senders.lines.get(c.from)
	if mark == nil {
		mark = &Line{Track: senderTrack, Key: c.from, Floor: Never}
	}
	for i, draft := range c.drafts {
		if c.seqs[i] <= mark.Holder {
			continue
		}
		mark.Holder = c.seqs[i]
		if refusal := s.admit(draft, nil, regardless).Err; refusal != nil {
			// Nobody is left to tell, so the refusal is kept as a failed task.
			failed := *draft
			failed.IdempotencyKey, failed.Options.UniqueKey = formatID('f', s.tick()), ""
			item := newItem(s.store(&failed, nil))
			item.Error = "this follow-up from queue " + c.from + " was refused: " + refusal.Detail
			s.end(item, orbit.StateFailed, nil)
		}
	}
	s.senders.lines.put(mark)
}

// Forwarded deletes forwards that their queues have admitted.
type Forwarded []int64

// Weight implements Command.
func (c Forwarded) Weight() (items, bytes int) { return len(c), 0 }

func (c Forwarded) announce(s *State) {
	for _, seq := range c {
		s.forwards.announce(seq)
	}
}

func (c Forwarded) apply(s *State) {
	for _, seq := range c {
		if forward := s.forwards.get(seq); forward != nil {
			s.forwards.remove(forward)
			s.Chores.Forwards--
		}
	}
}
