package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
)

var oddValues = []string{`9007199254740993`, `{"z":1.10,"a":[1e400,-0]}`, `"a\u0000b <&> '\\ 合同 \ud83d\ude00"`, `[]`}

// keySuffixes make keys that a database's text types would confuse.
var keySuffixes = []string{"doc", "Doc", "dóc", "doc "}

func (a *actor) randomTask() orbit.TaskRequest {
	payload := history.Payload{Odd: []byte(oddValues[a.random.IntN(len(oddValues))])}
	if a.random.IntN(10) == 0 {
		payload.Pause = time.Duration(a.random.IntN(30)) * time.Millisecond
	}
	key := fmt.Sprint(a.random.IntN(a.Burst/4+1), keySuffixes[a.random.IntN(len(keySuffixes))])
	switch roll := a.random.IntN(20); {
	case roll < 10:
		return cluster.Request(a.newName(), history.Add, key, payload)
	case roll < 11:
		return cluster.Request(a.newName(), history.Doomed, key, payload)
	default:
		return cluster.Request(a.newName(), [...]string{history.Flaky, history.Chain, history.Charge, history.Plain, history.Plain}[roll%5], "", payload)
	}
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*orbit.Error](err); ok {
		return string(refusal.Code)
	}
	return fmt.Sprint(err)
}

// produce submits bursts of tasks, and at times one again: as it was, and altered.
func (a *actor) produce(ctx context.Context) error {
	queue := a.client.Queue(history.Main)
	return repeat(ctx, 50*time.Millisecond, func(ctx context.Context) {
		if info, err := queue.Info(ctx); !a.note(err) || info.Counts[orbit.StatePending] > int64(100*a.Burst) {
			return
		}
		var submitters sync.WaitGroup
		for range a.Burst {
			request, again := a.randomTask(), a.random.IntN(25) == 0
			submitters.Go(func() {
				if _, err := cluster.Submit(ctx, a.Log, queue, request); !a.note(err) || !again {
					return
				}
				_, err := cluster.Submit(ctx, a.Log, queue, request)
				a.note(err)
				request.Payload = []byte(`"altered"`)
				_, err = queue.SubmitTask(ctx, request)
				a.Add(history.Record{Kind: history.Altered, Name: request.BusinessKey, Text: codeOf(err)})
			})
		}
		submitters.Wait()
	})
}
