package cluster

import (
	"context"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// Role is what an actor does.
type Role string

// The roles. A clerk writes orders through an Outbox, and a consumer applies events through an Inbox.
// A tenant belongs to another app, and presses against its limits.
const (
	Producer Role = "producer"
	Worker   Role = "worker"
	Consumer Role = "consumer"
	Clerk    Role = "clerk"
	Relay    Role = "relay"
	Tenant   Role = "tenant"
	Signer   Role = "signer"
)

// Part is all that an actor is told.
type Part struct {
	Role     Role
	Name     string
	Seed     uint64
	History  string
	URLs     []string
	Token    string
	Business testdb.DB
	// Queue is the one that a worker works.
	Queue string
	// Burst is how many tasks a producer submits at once.
	Burst       int
	Concurrency int
}

// Request returns a task of the workload. Its attempts outlast any run of faults.
func Request(name, taskType, key string, payload history.Payload) orbit.TaskRequest {
	request, err := orbit.NewTask(taskType, payload, orbit.IdempotencyKey(name), orbit.BusinessKey(name), orbit.SerialKey(key), orbit.MaxAttempts(1000))
	if err != nil {
		panic(err)
	}
	if taskType == history.Charge {
		request.OnLost = orbit.LostReview
	}
	return request
}

// Submit submits a task, and records the question and the answer.
func Submit(ctx context.Context, log *history.Log, queue *orbit.Queue, request orbit.TaskRequest) (*orbit.Task, error) {
	log.Add(history.Record{Kind: history.Asked, Name: request.BusinessKey, Key: request.SerialKey, Digest: history.Digest(request.Payload)})
	task, err := queue.SubmitTask(ctx, request)
	if err == nil {
		log.Add(history.Record{Kind: history.Accepted, Name: request.BusinessKey, ID: task.ID})
	}
	return task, err
}
