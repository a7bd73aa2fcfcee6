package suite_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

func addOne(_ context.Context, job *orbit.Job[struct{}]) (count int, err error) {
	if err := job.KeyState(&count); err != nil {
		return 0, err
	}
	return count + 1, job.SetKeyState(count + 1)
}

func TestKeyStateCountsEverySuccessAcrossNodes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx := t.Context()
		nodes := []*orbittest.Node{startNode(t, db), startNode(t, db)}
		for _, node := range nodes {
			worker := node.Client.Queue("count").Worker()
			orbit.Handle(worker, "add", addOne)
			orbittest.Run(t, worker)
		}
		const keys, each = 4, 25
		var submitters sync.WaitGroup
		for i := range keys * each {
			submitters.Go(func() {
				task, err := nodes[i%2].Client.Queue("count").Submit(ctx, "add", nil, orbit.SerialKey(fmt.Sprint(i/each)), orbit.Label("key", fmt.Sprint(i/each)))
				if err == nil {
					task, err = nodes[i/2%2].Client.Wait(ctx, task.ID)
				}
				if err != nil || task.State != orbit.StateSucceeded {
					t.Errorf("task %d: %+v, %v", i, task, err)
				}
			})
		}
		submitters.Wait()
		client := nodes[0].Client
		for key := range keys {
			expect(t, "the key's state", string(must(client.Queue("count").KeyState(ctx, fmt.Sprint(key)))(t).Value), fmt.Sprint(each))
			page := must(client.ListTasks(ctx, orbit.TaskFilter{State: orbit.StateSucceeded, Type: "add", Labels: []string{fmt.Sprint("key:", key)}}, orbit.Page{}))(t)
			expect(t, "the number of tasks listed", len(page.Tasks), each)
			for i, task := range page.Tasks {
				expect(t, "the result, newest first", string(task.Result), fmt.Sprint(each-i))
			}
		}
	})
}
