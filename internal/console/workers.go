package console

import "github.com/orbit-tasks/orbit"

// maxWorkerRows bounds the table. A queue in the query narrows it.
const maxWorkerRows = 500

type workersPage struct {
	Workers []orbit.WorkerInfo
	More    int
	Queue   string
}

func (c *Console) workers(v *visit) error {
	page := workersPage{Queue: v.Form.Get("queue")}
	list, err := c.service.Workers(v.Context(), v.Who.Caller, orbit.WorkerQuery{Queue: page.Queue})
	if err != nil {
		return err
	}
	page.More = max(len(list.Workers)-maxWorkerRows, 0)
	page.Workers = list.Workers[:len(list.Workers)-page.More]
	return v.Render("workers", page)
}

// post is a queue's tasks or, with a subscription, its events.
type post struct{ queue, subscription string }

// attendance counts who is connected to each.
type attendance map[post]int

// Workers counts those who run a queue's tasks.
func (a attendance) Workers(queue string) int { return a[post{queue: queue}] }

// Consumers counts those who receive a subscription's events.
func (a attendance) Consumers(queue, subscription string) int { return a[post{queue, subscription}] }

// attendance covers one queue, or all if the name is empty.
func (c *Console) attendance(v *visit, queue string) (attendance, error) {
	list, err := c.service.Workers(v.Context(), v.Who.Caller, orbit.WorkerQuery{Queue: queue})
	if err != nil {
		return nil, err
	}
	counts := attendance{}
	for _, worker := range list.Workers {
		counts[post{worker.Queue, worker.Subscription}]++
	}
	return counts, nil
}
