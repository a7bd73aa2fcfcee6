package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
)

// pressLimits submits more than its app's quota and queue allow, and works that queue. Between
// submits it asks for a task of the other app.
func (a *actor) pressLimits(ctx context.Context) error {
	admin, err := orbit.NewClient(a.nodes(), faults.AdminToken)
	if err != nil {
		return err
	}
	var working sync.WaitGroup
	defer working.Wait()
	working.Go(func() { a.note(a.worker(history.Limited).Run(ctx)) })
	return repeat(ctx, a.aside(80*time.Millisecond), func(ctx context.Context) {
		request := cluster.Request(a.newName(), history.Plain, "", history.Payload{Pause: time.Duration(a.random.IntN(150)) * time.Millisecond})
		if _, err := cluster.Submit(ctx, a.Log, a.client.Queue(history.Limited), request); !errors.Is(err, orbit.ErrQuotaExceeded) {
			a.note(err)
		}
		if a.named%10 != 1 {
			return
		}
		if newest, err := admin.ListTasks(ctx, orbit.TaskFilter{Queue: history.Main}, orbit.Page{Limit: 1}); a.note(err) && len(newest.Tasks) > 0 {
			id := newest.Tasks[0].ID
			_, reading := a.client.Task(ctx, id)
			_, cancelling := a.client.Cancel(ctx, id, orbit.Action{Version: newest.Tasks[0].Version})
			for _, err := range []error{reading, cancelling} {
				a.Add(history.Record{Kind: history.Probed, ID: id, Text: codeOf(err)})
			}
		}
	})
}
