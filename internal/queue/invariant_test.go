package queue_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// The model leaves out dependencies, groups, limits, unique keys, deadlines and retention. These
// games mix them all, and check what must always hold, and that nothing is ever stuck or left over.

const queueRunning, groupRunning = 6, 2

type freeGame struct {
	*game
	receipts []string
	// ended and succeeded hold the ids of the tasks that have ever done so.
	ended, succeeded map[string]bool
}

func TestRulesKeepTheirInvariantsWithEveryFeature(t *testing.T) {
	playGames(t, func(base *game) {
		g := &freeGame{game: base, ended: map[string]bool{}, succeeded: map[string]bool{}}
		g.step(accepted(queue.NewConfigure(orbit.QueueUpdate{
			MaxRunning: new(queueRunning), GroupMaxRunning: new(groupRunning), Retention: new(orbit.Duration(2 * time.Minute)),
			Rate: &orbit.Rate{Count: 12, Per: orbit.Duration(5 * time.Second)}, GroupRate: &orbit.Rate{Count: 3, Per: orbit.Duration(4 * time.Second)},
		})))
		for g.turns = 1; g.turns <= 100; g.turns++ {
			g.model.now += oneOf(g.game, 0, time.Microsecond, time.Second, 3*time.Second, 10*time.Second)
			var commands []queue.Command
			for range g.random.IntN(8) {
				commands = append(commands, g.command())
			}
			if g.step(commands...); g.turns%10 == 0 {
				g.stored()
			}
		}
		g.expect("much having happened", len(g.succeeded) > 10, true)
		g.drain()
	})
}

func (g *freeGame) richRequest() orbit.TaskRequest {
	request := g.request()
	request.Group, request.UniqueKey = oneOf(g.game, "", "", "x", "y", request.BusinessKey), oneOf(g.game, "", "", "", "", "u", "v")
	request.StartWithin = orbit.Duration(oneOf(g.game, 0, 0, 0, 2*time.Second, time.Minute))
	if request.UniqueKey != "" && g.random.IntN(2) == 0 {
		request.Delay, request.Debounce = 0, orbit.Duration(3*time.Second)
	}
	for range oneOf(g.game, 0, 0, 1, 2) {
		request.After, request.RunAnyway = append(request.After, fmt.Sprint("key:task-", g.named+1-g.random.IntN(12))), g.random.IntN(3) == 0
	}
	return request
}

func (g *freeGame) command() queue.Command {
	switch roll := g.random.IntN(10); {
	case roll < 5 && len(g.receipts) > 0:
		at := g.random.IntN(len(g.receipts))
		receipt := g.receipts[at]
		g.receipts = slices.Delete(g.receipts, at, at+1)
		return g.reportOn(oneOf(g.game,
			orbit.Report{Complete: &orbit.Completion{Receipt: receipt}}, orbit.Report{Complete: &orbit.Completion{Receipt: receipt}},
			orbit.Report{Complete: &orbit.Completion{Receipt: receipt, FollowUps: []orbit.TaskRequest{g.richRequest()}}},
			orbit.Report{Fail: &orbit.Failure{Receipt: receipt, Permanent: g.random.IntN(3) == 0, Unknown: g.random.IntN(3) == 0}},
			orbit.Report{Release: &orbit.Release{Receipt: receipt, Delay: g.delay()}},
			orbit.Report{Heartbeat: &orbit.Heartbeat{Receipt: receipt, Checkpoint: []byte("1")}},
		))
	case roll < 8 && len(g.seqs) > 0:
		resolution := orbit.Resolution{Outcome: oneOf(g.game, orbit.OutcomeSucceeded, orbit.OutcomeFailed, orbit.OutcomeRetry)}
		return accepted(queue.NewManual(oneOf(g.game, queue.KindCancel, queue.KindRetry, queue.KindRetry, queue.KindResolve), recent(g.game, g.seqs), resolution, g.author()))
	default:
		submit := &queue.Submit{Atomic: g.random.IntN(4) == 0}
		for range oneOf(g.game, 1, 1, 2, 5) {
			submit.Drafts = append(submit.Drafts, accepted(queue.NewDraft(new(g.richRequest()), "test")))
		}
		return submit
	}
}

func (g *freeGame) reportOn(report orbit.Report) queue.Command {
	return queue.Reports{accepted(queue.NewReport(report, g.author()))}
}

// step applies a turn with a claim, and then a sweep.
func (g *freeGame) step(commands ...queue.Command) {
	claim := &queue.Claim{Worker: "w", Max: oneOf(g.game, 1, 3, 20)}
	for _, event := range g.apply(queue.Turn{Steady: time.Hour, Commands: commands, Claims: []*queue.Claim{claim}}) {
		id := queue.TaskID{Queue: g.ref.ID, Seq: event.TaskSeq}.String()
		g.ended[id] = g.ended[id] || event.State.Ended()
		if event.State == orbit.StateSucceeded {
			g.succeeded[id] = true
		}
	}
	for i := range claim.Grants {
		lease := claim.Grants[i].Lease()
		g.receipts = append(g.receipts, lease.Receipt)
		for _, parent := range lease.Task.After {
			g.expect(lease.Task.BusinessKey+" starting after its dependency", g.succeeded[parent] || lease.Task.RunAnyway && g.ended[parent], true)
		}
	}
	g.apply(queue.Turn{Steady: time.Hour, Sweep: true})
}

// stored checks the queue's rows, and returns its tasks.
func (g *freeGame) stored() []queue.Task {
	tasks, err := store.ReadQueue(g.t.Context(), g.store, g.ref.ID, func(view store.View) ([]queue.Task, error) { return view.Read(g.seqs) })
	g.expect("reading", err, nil)
	counts, used := map[orbit.State]int64{}, map[string]int{}
	use := func(what, name string, limit int) {
		used[what+name]++
		g.expect(fmt.Sprintf("%s %q being within its limit", what, name), name == "" || used[what+name] <= limit, true)
	}
	for i := range tasks {
		task := tasks[i].View()
		if counts[task.State]++; !task.State.Ended() {
			use("unique key", task.UniqueKey, 1)
		}
		if task.State == orbit.StateRunning {
			use("queue", task.Queue, queueRunning)
			use("group", task.Group, groupRunning)
			use("serial key", task.SerialKey, 1)
		}
	}
	for _, state := range orbit.States() {
		g.expect("the count of "+string(state), g.state.Info().Counts[state], counts[state])
	}
	return tasks
}

// drain finishes all work. Time passes only to the turns that the queue itself asks for.
func (g *freeGame) drain() {
	for ; ; g.turns++ {
		g.expect("the queue coming to rest", g.turns < 3000, true)
		var commands []queue.Command
		for _, receipt := range g.receipts {
			commands = append(commands, g.reportOn(orbit.Report{Complete: &orbit.Completion{Receipt: receipt}}))
		}
		if g.receipts = nil; g.state.Tasks.Held > 0 {
			for _, task := range g.stored() {
				if task.State() == orbit.StateNeedsReview {
					commands = append(commands, accepted(queue.NewManual(queue.KindResolve, task.Spec.Seq, orbit.Resolution{Outcome: orbit.OutcomeSucceeded}, g.author())))
				}
			}
		}
		if len(commands) == 0 && !g.state.OnOffer("") {
			if g.state.WakeAt == queue.Never {
				break
			}
			g.model.now = max(g.model.now, time.UnixMicro(g.state.WakeAt).Sub(epoch))
		}
		g.step(commands...)
	}
	for _, task := range g.stored() {
		g.t.Errorf("at rest, there is still %+v", task.View())
	}
	g.expect("the bytes stored", g.state.Info().Bytes, 0)
	pool := g.db.Open(g.t)
	for _, table := range []string{"orbit_tasks", "orbit_task_keys", "orbit_tags", "orbit_troubles", "orbit_events", "orbit_endings", "orbit_values", "orbit_work", "orbit_backlog", "orbit_history"} {
		var rows int
		err := pool.QueryRowContext(g.t.Context(), fmt.Sprint("SELECT COUNT(*) FROM ", table, " WHERE queue_id = ", g.ref.ID)).Scan(&rows)
		g.expect("the rows left in "+table, fmt.Sprint(rows, err), "0 <nil>")
	}
}
