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
