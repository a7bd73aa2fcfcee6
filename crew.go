package orbit

import (
	"sync"
	"time"
)

// crew starts each job at once, on as few goroutines as that takes. While jobs wait, one more
// goroutine is always on its way, so a job that blocks delays no other. Jobs thus share a few warm
// stacks, where a goroutine for each would have to grow its own.
type crew struct {
	mu   sync.Mutex
	jobs []func()
	// called is set while a goroutine is on its way to look for a job.
	called bool
	// idle wakes each goroutine that has no job. The last has the warmest stack.
	idle      []chan struct{}
	dismissed bool
	// allStarted is closed when no job waits any more. It is nil unless someone awaits that.
	allStarted chan struct{}
}

// add starts a job.
func (c *crew) add(job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = append(c.jobs, job)
	c.call()
}

// dismiss lets the goroutines end once no job is left.
func (c *crew) dismiss() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, wake := range c.idle {
		close(wake)
	}
	c.idle, c.dismissed = nil, true
}

func (c *crew) call() {
	if c.called || len(c.jobs) == 0 {
		return
	}
	if c.called = true; len(c.idle) == 0 {
		go c.work()
		return
	}
	last := len(c.idle) - 1
	c.idle[last] <- struct{}{}
	c.idle = c.idle[:last]
}

func (c *crew) work() {
	wake := make(chan struct{}, 1)
	for wanted := true; wanted; _, wanted = <-wake {
		for job := c.next(true, wake); job != nil; job = c.next(false, wake) {
			job()
		}
	}
}

// next returns a job. If there is none, wake tells when to look again, or is closed.
func (c *crew) next(arriving bool, wake chan struct{}) (job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.called = c.called && !arriving; {
	case len(c.jobs) > 0:
		job, c.jobs[0], c.jobs = c.jobs[0], nil, c.jobs[1:]
	case c.dismissed:
		close(wake)
	default:
		c.idle = append(c.idle, wake)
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
