package queue

import (
	"encoding/json"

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
	// behind is the lane of the tasks that wait for the key of one that needs review, if there are any.
	behind LaneID
}

// Progress is what a task's heartbeats have saved.
type Progress struct {
	Seq                  int64
	Progress, Checkpoint []byte
	Steps                map[string]json.RawMessage
}

func stepBytes(steps map[string]json.RawMessage) (bytes int) {
	for name, result := range steps {
		bytes += len(name) + len(result)
	}
	return bytes
}

func (p *Progress) size() int { return len(p.Progress) + len(p.Checkpoint) + stepBytes(p.Steps) }

// Read returns tasks by number. The state must not be used for turns afterwards.
func (s *State) Read(seqs []int64) (tasks []Task, err error) {
	defer catch(&err)
	for _, seq := range seqs {
		s.announceTask(seq)
		s.specs.announce(seq)
	}
	for _, seq := range seqs {
		if item := s.tasks.items.get(seq); item != nil {
			s.announceMoves(item)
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
	s.endingHeads.announce(seq)
	s.progress.announce(seq)
}

// announceMoves prepares for a task's move to another lane.
func (s *State) announceMoves(item *Item) {
	s.tasks.announceLine(item.Key)
	s.announceGroup(item.Extra.Group)
}

func (s *State) announceHead(seq int64) {
	if !s.specs.has(seq) {
		s.heads.announce(seq)
	}
}

// head returns a task's spec, which may lack its payload.
func (s *State) head(seq int64) *Spec {
	if s.specs.has(seq) {
		return s.specs.get(seq)
	}
	return s.heads.get(seq)
}

// endingHead returns the event that is a task's outcome, which may lack its body.
func (s *State) endingHead(seq int64) *Event {
	if s.endings.has(seq) {
		return s.endings.get(seq)
	}
	return s.endingHeads.get(seq)
}

func (s *State) task(seq int64) Task { return s.taskWith(seq, s.specs.get(seq), true) }

// taskWith returns a task, and unless whole is set, one that may lack its outcome's values and its progress.
func (s *State) taskWith(seq int64, spec *Spec, whole bool) Task {
	task := Task{queue: &s.Ref, Spec: spec}
	if spec == nil {
		return task
	}
	if item := s.tasks.items.get(seq); item != nil {
		task.Item = *item
		s.explain(&task)
	} else {
		if whole {
			s.endings.get(seq)
		}
		task.ending = s.endingHead(seq)
		task.Item = task.ending.lastItem()
		s.specs.forget(seq)
	}
	if task.Item.HasProgress && whole {
		task.progress = s.progress.get(seq)
	}
	return task
}

// explain says what an unfinished task waits for, and what waits for it.
func (s *State) explain(t *Task) {
	switch item := &t.Item; {
	case item.Lane == LeaseLane:
	case item.Lane == HeldLane:
		if item.HoldsKey && s.tasks.lines.get(item.Key).Floor != Never {
			t.behind = s.tasks.lines.get(item.Key).Lane
		}
	case item.Lane == BlockedLane:
		t.obstacle = orbit.WaitingForDependency
	case item.Lane == TimerLane && item.Bounces > 0:
		t.obstacle = orbit.WaitingForWorker
	case item.Lane == TimerLane:
		t.obstacle = orbit.WaitingForTime
	case item.Lane != ReadyLane && item.Lane < FirstGroupLane:
		t.obstacle, t.blockedBy = orbit.WaitingForKey, s.tasks.lines.get(item.Key).Holder
	case s.Settings.Paused:
		t.obstacle = orbit.WaitingForPause
	case s.Chores.Limited || item.Lane != ReadyLane && s.groups.get(int64(item.Lane)).Limited:
		t.obstacle = orbit.WaitingForLimit
	default:
		t.obstacle = orbit.WaitingForWorker
	}
}

// Describe is View with what takes further reads: the parent that a task waits for, and how many
// tasks wait for one that needs review.
func (s *State) Describe(t *Task) (view orbit.Task, err error) {
	defer catch(&err)
	switch view = t.View(); t.Item.Lane {
	case BlockedLane:
		view.BlockedBy = taskIDText(s.ID, s.unfinishedParent(t.Spec.Options.After))
	case HeldLane:
		if t.behind != 0 {
			view.Blocks += must(s.source.CountLine(t.behind))
		}
		if from := t.Item.Extra.EdgesFrom; from != 0 {
			view.Blocks += must(s.source.CountEdges(t.Spec.Seq, from))
		}
	}
	return view, nil
}

// unfinishedParent looks among the last parents, which tend to end last.
func (s *State) unfinishedParent(parents []int64) int64 {
	if parent := first(must(s.source.Items(TaskTrack, parents[max(len(parents)-orbit.MaxBatchItems, 0):]))); parent != nil {
		return parent.Seq
	}
	return 0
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

func (t *Task) errorText() string {
	if t.ending != nil {
		return t.ending.data().Error
	}
	return t.Item.Error
}

// View returns the task as users see it.
func (t *Task) View() orbit.Task {
	spec, item, options := t.Spec, &t.Item, &t.Spec.Options
	view := orbit.Task{
		ID: TaskID{t.queue.ID, spec.Seq}.String(), Queue: t.queue.Name, Type: spec.Type,
		State: t.State(), Version: item.Version, Attempt: int(item.Attempt), WaitingFor: t.obstacle, BlockedBy: taskIDText(t.queue.ID, t.blockedBy),
		Payload: nilIfEmpty(spec.Payload), IdempotencyKey: spec.IdempotencyKey, SerialKey: spec.SerialKey, BusinessKey: spec.BusinessKey,
		Labels: spec.Labels, Priority: int(spec.Priority), MaxAttempts: int(spec.MaxAttempts), Timeout: duration(spec.Timeout), OnLost: orbit.LostRetry,
		Group: options.Group, UniqueKey: options.UniqueKey, Deadline: Time(options.Deadline), RunAnyway: options.RunAnyway,
		Schedule: options.Schedule, ScheduledFor: Time(options.ScheduledFor), Trace: options.Trace,
		Error: item.Error, CancelRequested: item.CancelRequested, Worker: item.Worker, SubmittedBy: spec.SubmittedBy,
		CreatedAt: Time(spec.Seq), RunAt: Time(spec.RunAt), StartedAt: Time(item.Fence),
	}
	for _, parent := range options.After {
		view.After = append(view.After, TaskID{t.queue.ID, parent}.String())
	}
	if spec.ReviewOnLost {
		view.OnLost = orbit.LostReview
	}
	switch item.Lane {
	case TimerLane:
		view.RunAt = Time(item.Rank)
	case HeldLane:
		view.ReviewSince = Time(item.Rank)
	}
	if t.progress != nil {
		view.Progress, view.Checkpoint, view.Steps = nilIfEmpty(t.progress.Progress), nilIfEmpty(t.progress.Checkpoint), t.progress.Steps
	}
	if t.ending != nil {
		view.EndedAt = Time(t.ending.Seq)
	}
	if t.ending != nil && t.ending.Body != nil {
		data := t.ending.data()
		if view.Error = data.Error; view.State == orbit.StateSucceeded {
			view.Result = jsonx.OrNull(data.Result)
		}
	}
	return view
}

func nilIfEmpty(value []byte) []byte {
	if len(value) == 0 {
		return nil
	}
	return value
}
