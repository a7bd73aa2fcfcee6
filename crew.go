package orbit

import (
	"sync"
	"time"
)

// crew starts each job at once, on as few goroutines as that takes. While jobs wait, one more
// goroutine is always on its way, so a job that blocks delays no other. Quick jobs thus share a few
// warm stacks, where a goroutine for each would have to grow its own and be scanned by the collector.
type crew struct {
	mu   sync.Mutex
	jobs []func()
	// called is set while a goroutine has been started and has not yet looked for a job.
	called bool
	// allStarted is closed when no job waits any more. It is nil unless someone awaits that.
	allStarted chan struct{}
}

func (c *crew) add(job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = append(c.jobs, job)
	c.call()
}

func (c *crew) call() {
	if !c.called && len(c.jobs) > 0 {
		c.called = true
		go func() {
			for job := c.next(true); job != nil; job = c.next(false) {
				job()
			}
		}()
	}
}

func (c *crew) next(arriving bool) (job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.called = c.called && !arriving; len(c.jobs) > 0 {
		job, c.jobs[0], c.jobs = c.jobs[0], nil, c.jobs[1:]
	}
	if c.call(); len(c.jobs) == 0 && c.allStarted != nil {
		close(c.allStarted)
		c.allStarted = nil
	}
	return job
}

// awaitStarts returns when no job waits to start. It is for one goroutine, and gives up soon.
func (c *crew) awaitStarts() {
	c.mu.Lock()
	if len(c.jobs) == 0 {
		c.mu.Unlock()
		return
	}
	allStarted := make(chan struct{})
	c.allStarted = allStarted
	c.mu.Unlock()
	select {
	case <-allStarted:
	case <-time.After(2 * time.Millisecond):
	}
}
