// Tasks with one serial key run one at a time, in order, and share a state.
// So several workers can read, change and write an account's balance with no lock.
package main

import (
	"context"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

type account struct {
	Balance int `json:"balance"`
}

func post(_ context.Context, job *orbit.Job[int]) (account, error) {
	var state account
	if err := job.KeyState(&state); err != nil {
		return state, err
	}
	if state.Balance += job.Payload; state.Balance < 0 {
		return state, orbit.Permanent(fmt.Errorf("%d short", -state.Balance))
	}
	// The new state commits with the task's success, or not at all.
	return state, job.SetKeyState(state)
}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	ledger := node.Queue("ledger")
	for range 3 {
		worker := ledger.Worker()
		orbit.Handle(worker, "post", post)
		node.Go(worker.Run)
	}

	var tasks []*orbit.Task
	for _, amount := range []int{100, -30, -500, 25} {
		task, err := ledger.Submit(ctx, "post", amount, orbit.SerialKey("account-7"))
		if err != nil {
			return err
		}
		tasks = append(tasks, task)
	}
	for _, task := range tasks {
		task, err := node.Wait(ctx, task.ID)
		if err != nil {
			return err
		}
		if task.State == orbit.StateSucceeded {
			fmt.Printf("%4s: %s\n", task.Payload, task.Result)
		} else {
			fmt.Printf("%4s: %s, %s\n", task.Payload, task.State, task.Error)
		}
	}

	state, err := ledger.KeyState(ctx, "account-7")
	if err != nil {
		return err
	}
	fmt.Printf("state of account-7: %s\n", state.Value)
	return nil
}
