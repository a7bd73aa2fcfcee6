package orbit

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit/internal/failover"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Batch is several tasks in one call.
type Batch struct {
	Tasks  []TaskRequest `json:"tasks"`
	Atomic bool          `json:"atomic,omitzero" doc:"One refusal refuses all."`
}

func encodeValue(field string, value any) ([]byte, error) {
	data, err := jsonx.EncodeUser(value)
	if err != nil {
		return nil, CodeInvalid.Errorf("%s: %v", field, err)
	}
	return data, nil
}

var (
	sortableText = base32.HexEncoding.WithPadding(base32.NoPadding)
	lastKeyTime  atomic.Int64
)

// NewIdempotencyKey returns a random key. Keys sort by time, which keeps a database's index of them compact.
func NewIdempotencyKey() string {
	lastKeyTime.Store(max(lastKeyTime.Load(), time.Now().UnixMicro()))
	var key [20]byte
	binary.BigEndian.PutUint64(key[:], uint64(lastKeyTime.Add(1))<<8)
	_, _ = rand.Read(key[7:])
	return sortableText.EncodeToString(key[:])
}

// Submit stores a task, and returns it once that is durable. Concurrent calls share requests.
//
// If the context ends first, the error may match [ErrOutcomeUnknown]. It then carries the
// idempotency key with which to repeat the call.
func (q *Queue) Submit(ctx context.Context, taskType string, payload any, options ...TaskOption) (*Task, error) {
	request, err := NewTask(taskType, payload, options...)
	if err != nil {
		return nil, err
	}
	return q.SubmitTask(ctx, request)
}

// SubmitTask is [Queue.Submit] for a request that is already built.
func (q *Queue) SubmitTask(ctx context.Context, request TaskRequest) (*Task, error) {
	item, err := q.encodeTask(ctx, &request)
	if err != nil {
		return nil, err
	}
	task, err := q.submits.submit(ctx, q, item, weight(&request, item))
	if err != nil {
		return nil, withKeys(ctx, err, func(unknown *Error) {
			unknown.IdempotencyKey, unknown.IdempotencyKeys = request.IdempotencyKey, nil
		})
	}
	restorePayload(task, &request)
	return task, nil
}

// restorePayload fills in the payload that a reply has spared.
func restorePayload(task *Task, request *TaskRequest) {
	if task.IdempotencyKey == request.IdempotencyKey {
		task.Payload = request.Payload
	}
}

// encodeTask gives a request an idempotency key if it has none, and encodes it.
func (q *Queue) encodeTask(ctx context.Context, request *TaskRequest) ([]byte, error) {
	q.client.trace(ctx, request)
	if request.IdempotencyKey == "" {
		request.IdempotencyKey = NewIdempotencyKey()
	}
	return encodeItem(request)
}

// withKeys lets fill complete a copy of an error whose outcome is unknown.
func withKeys(ctx context.Context, err error, fill func(*Error)) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Code != CodeOutcomeUnknown {
		return err
	}
	own := *failure
	if fill(&own); ctx.Err() != nil {
		return failover.Interrupted(ctx, &own)
	}
	return &own
}

// SubmitBatch stores any number of tasks, in order, and answers for each. Beyond the limits of one
// request it sends several. After an error, some may be stored: one that matches
// [ErrOutcomeUnknown] carries the idempotency keys with which to repeat the call.
func (q *Queue) SubmitBatch(ctx context.Context, requests []TaskRequest) ([]SubmitResult, error) {
	return q.submitBatch(ctx, requests, false)
}

// SubmitAtomic stores all of the tasks or none. They must fit one request.
func (q *Queue) SubmitAtomic(ctx context.Context, requests []TaskRequest) ([]*Task, error) {
	results, err := q.submitBatch(ctx, requests, true)
	var tasks []*Task
	for _, result := range results {
		tasks = append(tasks, result.Task)
	}
	return tasks, err
}

func (q *Queue) submitBatch(ctx context.Context, requests []TaskRequest, whole bool) ([]SubmitResult, error) {
	requests = slices.Clone(requests)
	results := make([]SubmitResult, len(requests))
	var items [][]byte
	var places, weights []int
	for i := range requests {
		item, err := q.encodeTask(ctx, &requests[i])
		if results[i].Error, _ = errors.AsType[*Error](err); err == nil {
			items, places, weights = append(items, item), append(places, i), append(weights, weight(&requests[i], item))
		} else if whole {
			return nil, results[i].Error.Within(fmt.Sprintf("tasks[%d]", i))
		}
	}
	for sent := 0; sent < len(items); {
		count := len(items)
		if !whole {
			count = fitting(weights[sent:], func(weight int) int { return weight })
		}
		answers, err := q.sendBatch(ctx, items[sent:sent+count], whole)
		if err != nil {
			if sent > 0 {
				err = CodeOutcomeUnknown.Errorf("only the first %d tasks were answered for: %v", places[sent], err)
			}
			return nil, withKeys(ctx, err, func(unknown *Error) {
				unknown.IdempotencyKeys = nil
				for i := range requests {
					unknown.IdempotencyKeys = append(unknown.IdempotencyKeys, requests[i].IdempotencyKey)
				}
			})
		}
		for i, answer := range answers {
			if results[places[sent+i]] = answer; answer.Task != nil {
				restorePayload(answer.Task, &requests[places[sent+i]])
			}
		}
		sent += count
	}
	return results, nil
}

// weight is the bytes of an encoded task, with each dependency counted as its share of a full request.
func weight(request *TaskRequest, item []byte) int {
	return len(item) + len(request.After)*(maxItemBytes/MaxDependencies)
}

// fitting is how many of the first items go into one request: at least one.
func fitting[T any](items []T, size func(T) int) int {
	// Half of what a node accepts keeps its memory low, and is no slower.
	room := maxItemBytes / 2
	for i, item := range items {
		if room -= size(item); i > 0 && room < 0 || i == MaxBatchItems {
			return i
		}
	}
	return len(items)
}

func (q *Queue) sendBatch(ctx context.Context, items [][]byte, whole bool) ([]SubmitResult, error) {
	size := 32 + len(items)
	for _, item := range items {
		size += len(item)
	}
	body := fmt.Appendf(make([]byte, 0, size), `{"atomic":%t,"tasks":[`, whole)
	for _, item := range items {
		body = append(append(body, item...), ',')
	}
	body = append(bytes.TrimSuffix(body, []byte(",")), "]}"...)
	if len(body) > MaxRequestBytes {
		return nil, CodeTooLarge.Errorf("the tasks are %d bytes together; the limit of one request is %d", len(body), MaxRequestBytes)
	}
	reply, err := q.client.send[BatchResults](ctx, request{method: http.MethodPost, path: q.path("/tasks/batch"), body: body, brief: true})
	if err != nil {
		return nil, err
	}
	if len(reply.Results) != len(items) {
		return nil, CodeOutcomeUnknown.Errorf("the reply has %d results for %d tasks; check that the address is Orbit's", len(reply.Results), len(items))
	}
	return reply.Results, nil
}
