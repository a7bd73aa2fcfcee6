package queue

// Source reads one queue's stored rows. Rows that do not exist are left out.
type Source interface {
	Specs(seqs []int64) ([]*Spec, error)
	SpecsByKey(idempotencyKeys []string) ([]*Spec, error)
	Items(track int64, seqs []int64) ([]*Item, error)
	// ItemRange returns up to limit items of a track in order of number, from one number through another.
	ItemRange(track, from, through int64, limit int) ([]*Item, error)
	// Lane returns up to limit items of a lane in order, starting at from.
	Lane(track int64, lane LaneID, from Position, limit int) ([]*Item, error)
	Lines(track int64, keys []string) ([]*Line, error)
	KeyStates(keys []string) ([]*KeyState, error)
	Progress(seqs []int64) ([]*Progress, error)
	Entries(ats []int64) ([]*Entry, error)
	// History returns up to limit entries of a task, newest first.
	History(seq int64, limit int) ([]*Entry, error)

	// Endings returns the events that are the current outcomes of these tasks.
	Endings(seqs []int64) ([]*Event, error)
	Events(seqs []int64) ([]*Event, error)
	EventsAfter(seq int64, limit int) ([]*Event, error)
	// EventHeads and EventHeadsAt are EventsAfter and Events without the bodies.
	EventHeads(after int64, limit int) ([]*Event, error)
	EventHeadsAt(seqs []int64) ([]*Event, error)
	Subscriptions() ([]*Subscription, error)
	Acks(track int64, seqs []int64) ([]*Ack, error)
}

// Changes is what a turn wrote. It must commit as a whole.
type Changes struct {
	Header        *Header
	Specs         Delta[Spec]
	Tags          Delta[Tag]
	Items         Delta[Item]
	Lines         Delta[Line]
	KeyStates     Delta[KeyState]
	Progress      Delta[Progress]
	Events        Delta[Event]
	Entries       Delta[Entry]
	Subscriptions Delta[Subscription]
	Acks          Delta[Ack]
}

// loadFailure carries a source's error up through the rules, which would otherwise have to check
// every row that they touch.
type loadFailure struct{ err error }

func must[T any](loaded T, err error) T {
	if err != nil {
		panic(loadFailure{err})
	}
	return loaded
}

func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case loadFailure:
		*err = caught.err
	default:
		panic(caught)
	}
}
