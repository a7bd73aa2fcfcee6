package queue

import (
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Task is a task at one moment. It shares nothing that a later turn changes.
type Task struct {
	queue *Ref
	// Spec is nil if there is no such task.
	Spec *Spec
	// Item is the unfinished task's, or what its ending keeps of that.
	Item      Item
	ending    *Event
	progress  *Progress
	obstacle  orbit.Obstacle
	blockedBy int64
}

// Progress is what a task's heartbeats have saved.
type Progress struct {
	Seq                  int64
	Progress, Checkpoint []byte
}

// Read returns tasks by number. The state must not be used for turns afterwards.
func (s *State) Read(seqs []int64) (tasks []Task, err error) {
	defer catch(&err)
	for _, seq := range seqs {
		s.announceTask(seq)
		s.specs.announce(seq)
	}
	for _, seq := range seqs {
		if item := s.tasks.items.get(seq); item != nil && !item.HoldsKey {
			s.tasks.announceLine(item.Key)
		}
	}
	for _, seq := range seqs {
		if task := s.task(seq); task.Spec != nil {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// announceTask prepares for a call of task. Rows that turn out not to be needed are not loaded.
func (s *State) announceTask(seq int64) {
	s.tasks.items.announce(seq)
	s.endings.announce(seq)
	s.progress.announce(seq)
}

func (s *State) task(seq int64) Task {
	task := Task{queue: &s.Ref, Spec: s.specs.get(seq)}
	if task.Spec == nil {
		return task
	}
	if item := s.tasks.items.get(seq); item != nil {
		task.Item = *item
		task.obstacle, task.blockedBy = s.obstacle(item)
	} else {
		task.ending = s.endings.get(seq)
		task.Item = task.ending.lastItem()
		s.specs.forget(seq)
	}
	if task.Item.HasProgress {
		task.progress = s.progress.get(seq)
	}
	return task
}

func (s *State) obstacle(item *Item) (obstacle orbit.Obstacle, blockedBy int64) {
	switch {
	case item.Lane == LeaseLane || item.Lane == HeldLane:
		return "", 0
	case item.Lane == TimerLane && item.Bounces > 0:
		return orbit.WaitingForWorker, 0
	case item.Lane == TimerLane:
		return orbit.WaitingForTime, 0
	case item.Lane != ReadyLane:
		return orbit.WaitingForKey, s.tasks.lines.get(item.Key).Holder
	case s.Settings.Paused:
		return orbit.WaitingForPause, 0
	default:
		return orbit.WaitingForWorker, 0
	}
}

// State returns the task's state.
func (t *Task) State() orbit.State {
	if t.ending != nil {
		return t.ending.State
	}
	return t.Item.State()
}

// State returns the state of the task that an item stands for.
func (i *Item) State() orbit.State {
	switch i.Lane {
	case LeaseLane:
		return orbit.StateRunning
	case HeldLane:
		return orbit.StateNeedsReview
	default:
		return orbit.StatePending
	}
}

// Matches reports whether the task passes a filter, apart from its queue and times.
func (t *Task) Matches(filter *orbit.TaskFilter) bool {
	differs := func(wanted, actual string) bool { return wanted != "" && wanted != actual }
	lacks := func(label string) bool {
		name, wanted, _ := strings.Cut(label, ":")
		actual, ok := t.Spec.Labels[name]
		return !ok || actual != wanted
	}
	return !differs(string(filter.State), string(t.State())) && !differs(filter.Type, t.Spec.Type) &&
		!differs(filter.BusinessKey, t.Spec.BusinessKey) && !differs(filter.SerialKey, t.Spec.SerialKey) &&
		!slices.ContainsFunc(filter.Labels, lacks)
}

// View returns the task as users see it.
func (t *Task) View() orbit.Task {
	spec, item := t.Spec, &t.Item
	view := orbit.Task{
		ID: TaskID{t.queue.ID, spec.Seq}.String(), Queue: t.queue.Name, Type: spec.Type,
		State: t.State(), Version: item.Version, Attempt: int(item.Attempt), WaitingFor: t.obstacle,
		Payload: spec.Payload, IdempotencyKey: spec.IdempotencyKey, SerialKey: spec.SerialKey, BusinessKey: spec.BusinessKey,
		Labels: spec.Labels, Priority: int(spec.Priority), MaxAttempts: int(spec.MaxAttempts),
		Timeout: duration(spec.Timeout), OnLost: orbit.LostRetry, Trace: spec.Options.Trace,
		Error: item.Error, CancelRequested: item.CancelRequested, Worker: item.Worker, SubmittedBy: spec.SubmittedBy,
		CreatedAt: Time(spec.Seq), RunAt: Time(spec.RunAt), StartedAt: Time(item.Fence),
	}
	if spec.ReviewOnLost {
		view.OnLost = orbit.LostReview
	}
	if item.Lane == TimerLane {
		view.RunAt = Time(item.Rank)
	}
	if t.blockedBy != 0 {
		view.BlockedBy = TaskID{t.queue.ID, t.blockedBy}.String()
	}
	if t.progress != nil {
		view.Progress, view.Checkpoint = nilIfEmpty(t.progress.Progress), nilIfEmpty(t.progress.Checkpoint)
	}
	if t.ending != nil {
		data := t.ending.data()
		view.Error, view.EndedAt = data.Error, Time(t.ending.Seq)
		if view.State == orbit.StateSucceeded {
			view.Result = jsonx.OrNull(data.Result)
		}
	}
	view.Payload = nilIfEmpty(view.Payload)
	return view
}

func nilIfEmpty(value []byte) []byte {
	if len(value) == 0 {
		return nil
	}
	return value
}
