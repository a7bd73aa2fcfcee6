package queue

// BlockBits is the last bits in which the ticks of tasks, or of events, can differ for them to be stored together.
// Reading or deleting one of them then costs something for each of the others.
const BlockBits = 4

// Source reads one queue's stored rows. Rows that do not exist are left out.
type Source interface {
	Specs(seqs []int64) ([]*Spec, error)
	SpecsByKey(idempotencyKeys []string) ([]*Spec, error)
	Items(track int64, seqs []int64) ([]*Item, error)
	// ItemRange returns up to limit items of a track other than the tasks' in order of number, from one number through another.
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
	Subscriptions() ([]*Subscription, error)
	Acks(track int64, seqs []int64) ([]*Ack, error)

	// Heads are rows without their large values.
	SpecHeads(seqs []int64) ([]*Spec, error)
	EndingHeads(seqs []int64) ([]*Event, error)
	EventHeads(after, through int64, limit int) ([]*Event, error)
	EventHeadsAt(seqs []int64) ([]*Event, error)
	// EntryHeads returns up to limit entries of tasks that are given in order, in that order.
	EntryHeads(seqs []int64, limit int) ([]*Entry, error)
	ForwardHeads(seqs []int64) ([]*Forward, error)

	// Edges returns up to limit edges of parents that are given in order, by parent and then by At.
	Edges(parents []int64, limit int) ([]*Edge, error)
	EdgesFrom(parent, at int64, limit int) ([]*Edge, error)
	CountEdges(parent, from int64) (int64, error)
	// CountLine counts the tasks in the lane of a serial key.
	CountLine(lane LaneID) (int64, error)
	Groups(ids []int64) ([]*Group, error)
	GroupsFrom(id int64, limit int) ([]*Group, error)
	Schedules(ids []int64) ([]*Schedule, error)
	// TrackRows returns up to limit rows of each kind.
	TrackRows(track int64, limit int) (TrackRows, error)
	// Account takes the app's lock.
	Account(app string, now int64) (*Account, error)
}

// Changes is what a turn wrote. It must commit as a whole.
type Changes struct {
	Header        *Header
	Specs         Delta[Spec]
	Troubles      Delta[Trouble]
	Items         Delta[Item]
	Lines         Delta[Line]
	KeyStates     Delta[KeyState]
	Progress      Delta[Progress]
	Events        Delta[Event]
	Entries       Delta[Entry]
	Subscriptions Delta[Subscription]
	Acks          Delta[Ack]
	Edges         Delta[Edge]
	Groups        Delta[Group]
	Schedules     Delta[Schedule]
	Ticks         Delta[Tick]
	Forwards      Delta[Forward]
	// Account is set if the app's window of submits has changed.
	Account *Account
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
