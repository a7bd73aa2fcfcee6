package suite_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/orbittest"
)

// mixedTasks fills two queues with tasks in every state, and returns them newest first.
func mixedTasks(t *testing.T, client *orbit.Client) (tasks []*orbit.Task) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	pick := func(prefix string, count int) string { return fmt.Sprint(prefix, random.IntN(count)) }
	for i := range 60 {
		queue, state := client.Queue(pick("q", 2)), orbit.States()[i%6]
		must(queue.Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(time.Hour))}))(t)
		options := []orbit.TaskOption{orbit.BusinessKey(pick("b", 3)), orbit.Label("region", pick("r:", 2)), orbit.Label("tier", pick("", 2))}
		if state == orbit.StatePending || state == orbit.StateCancelled {
			options = append(options, orbit.Delay(time.Hour))
		}
		if state == orbit.StatePending || state.Ended() {
			options = append(options, orbit.SerialKey(pick("s", 2)))
		}
		id := must(queue.Submit(ctx, pick("t", 3), nil, options...))(t).ID
		if state == orbit.StateCancelled {
			must(client.Cancel(ctx, id, orbit.Action{}))(t)
		}
		for _, lease := range must(queue.Claim(ctx, orbit.Claim{}))(t) {
			if state == orbit.StateSucceeded {
				must(client.Complete(ctx, orbit.Completion{Receipt: lease.Receipt}))(t)
			} else if state != orbit.StateRunning {
				must(client.Fail(ctx, orbit.Failure{Receipt: lease.Receipt, Permanent: true, Unknown: state == orbit.StateNeedsReview}))(t)
			}
		}
		tasks = append(tasks, must(client.Task(ctx, id))(t))
		expect(t, "the state", tasks[i].State, state)
	}
	slices.Reverse(tasks)
	return tasks
}

// listedIDs follows the cursors of a query to their end.
func (a rawAPI) listedIDs(query string, limit int) (ids []string) {
	a.t.Helper()
	for cursor := ""; ; {
		page := a.get(fmt.Sprintf("/v1/tasks?%s&limit=%d&cursor=%s", query, limit, url.QueryEscape(cursor))).is(200)
		tasks := page.at("tasks").items()
		for _, task := range tasks {
			ids = append(ids, task.text("id"))
		}
		if page.at("next_cursor").json == "" && len(tasks) <= limit {
			return ids
		}
		expect(a.t, "the length of a page that is not the last", len(tasks), limit)
		cursor = page.text("next_cursor")
	}
}

func TestEveryFilterListsItsTasksNewestFirst(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api, tasks := overHTTP(t, node), mixedTasks(t, node.Client)
		stamp := func(at time.Time) string {
			return url.QueryEscape(at.In(time.FixedZone("", 8*3600)).Format(time.RFC3339Nano))
		}
		type filter struct {
			query string
			holds func(*orbit.Task) bool
		}
		filters := []filter{
			{"queue=q1", func(task *orbit.Task) bool { return task.Queue == "q1" }},
			{"type=t1", func(task *orbit.Task) bool { return task.Type == "t1" }},
			{"business_key=b2", func(task *orbit.Task) bool { return task.BusinessKey == "b2" }},
			{"serial_key=s0", func(task *orbit.Task) bool { return task.SerialKey == "s0" }},
			{"label=region:r:1", func(task *orbit.Task) bool { return task.Labels["region"] == "r:1" }},
			{"label=tier:0", func(task *orbit.Task) bool { return task.Labels["tier"] == "0" }},
			{"created_after=" + stamp(tasks[45].CreatedAt), func(task *orbit.Task) bool { return task.CreatedAt.After(tasks[45].CreatedAt) }},
			{"created_before=" + stamp(tasks[10].CreatedAt), func(task *orbit.Task) bool { return task.CreatedAt.Before(tasks[10].CreatedAt) }},
		}
		check := func(limit int, all ...filter) {
			t.Helper()
			var terms, want []string
			for _, f := range all {
				terms = append(terms, f.query)
			}
			for _, task := range tasks {
				if !slices.ContainsFunc(all, func(f filter) bool { return !f.holds(task) }) {
					want = append(want, task.ID)
				}
			}
			query := strings.Join(terms, "&")
			expect(t, "the list for "+query, fmt.Sprint(api.listedIDs(query, limit)), fmt.Sprint(want))
		}
		check(1000)
		check(1)
		check(3, filters...)
		for i, first := range filters {
			check(7, first)
			for _, second := range filters[:i] {
				check(3, first, second)
			}
		}
		for i, state := range orbit.States() {
			inState := filter{"state=" + string(state), func(task *orbit.Task) bool { return task.State == state }}
			check(2, inState)
			check(2, inState, filters[i], filters[i+2])
		}
		for _, query := range []string{"queue=none", "type=none", "label=tier:", "label=tier:0&label=tier:1"} {
			api.get("/v1/tasks?"+query).is(200).has("tasks", "[]")
		}
	})
}

func TestPagingNeitherRepeatsNorSkipsWhileTasksArrive(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("q")
		results := must(queue.SubmitBatch(ctx, slices.Repeat([]orbit.TaskRequest{{Type: "t"}}, 1100)))(t)
		left := len(results)
		for task, err := range node.Client.Tasks(ctx, orbit.TaskFilter{Queue: "q"}) {
			if left--; left%500 == 0 {
				must(queue.Submit(ctx, "t", nil))(t)
			}
			expect(t, "the next task", must(task, err)(t).ID, results[left].Task.ID)
		}
		expect(t, "the tasks not listed", left, 0)
		expect(t, "the default length of a page", len(overHTTP(t, node).get("/v1/tasks").at("tasks").items()), 100)
	})
}
