package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/hibiken/asynq"
)

type asynqSystem struct {
	cleanup
	redis     asynq.RedisClientOpt
	client    *asynq.Client
	inspector *asynq.Inspector
}

// asynqOnRedis syncs once a second, so it can lose a second of tasks where Orbit loses none.
func asynqOnRedis(tasks int) side {
	return side{"Asynq, Redis syncing once a second", tasks, func(ctx context.Context, lab *lab, _ float64) (system, error) {
		a := &asynqSystem{}
		files, err := lab.database(sqlite, &a.cleanup)
		if err != nil {
			return nil, err
		}
		address, _, err := serve(ctx, &a.cleanup, "redis-server", "--bind", "127.0.0.1", "--port", "PORT", "--dir", files.Dir, "--save", "", "--appendonly", "yes", "--appendfsync", "everysec")
		a.redis = asynq.RedisClientOpt{Addr: address, PoolSize: 128}
		a.client, a.inspector = asynq.NewClient(a.redis), asynq.NewInspector(a.redis)
		a.add(func() { _, _ = a.client.Close(), a.inspector.Close() })
		return a, err
	}}
}

func (a *asynqSystem) submit(ctx context.Context, _ string) error {
	data, err := json.Marshal(newPayload())
	if err == nil {
		_, err = a.client.EnqueueContext(ctx, asynq.NewTask("job", data), asynq.Retention(time.Hour))
	}
	return err
}

func (a *asynqSystem) submitBatch(context.Context, int) error { return errors.ErrUnsupported }

func (a *asynqSystem) work(_ context.Context, started func(payload)) error {
	server := asynq.NewServer(a.redis, asynq.Config{Concurrency: workers, TaskCheckInterval: 2 * time.Millisecond, LogLevel: asynq.FatalLevel})
	a.add(server.Shutdown)
	return server.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		var p payload
		err := json.Unmarshal(task.Payload(), &p)
		started(p)
		return err
	}))
}

func (a *asynqSystem) busy(context.Context) (bool, error) {
	info, err := a.inspector.GetQueueInfo("default")
	return err == nil && info.Pending+info.Active > 0, err
}

func (a *asynqSystem) succeeded(context.Context) (int, error) {
	info, err := a.inspector.GetQueueInfo("default")
	if err != nil {
		return 0, err
	}
	return info.Completed, nil
}
