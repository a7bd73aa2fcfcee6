package store

import (
	"context"
	"slices"
	"sync"
)

// primary follows which of a database's hosts takes writes.
type primary struct {
	mu sync.Mutex
	// host is the last that was writable. While it is in doubt, the others are tried first.
	host    string
	doubted bool
	// reign ends when another host has taken over, and with it every call still waiting on the old one.
	reign context.Context
	end   context.CancelFunc
	// closeIdle runs before a reign ends, so that a call which starts over finds no connection to the old host.
	closeIdle func()
}

func newPrimary() *primary {
	p := &primary{}
	p.reign, p.end = context.WithCancel(context.Background())
	return p
}

// inOrder returns the ways to connect, the likeliest first.
func inOrder[T any](p *primary, ways []T, host func(T) string) []T {
	p.mu.Lock()
	defer p.mu.Unlock()
	rank := func(way T) int {
		if (host(way) == p.host) != p.doubted {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(ways), func(a, b T) int { return rank(a) - rank(b) })
}

// reached notes that a host has accepted a connection and is writable.
func (p *primary) reached(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.host != "" && host != p.host {
		p.closeIdle()
		p.end()
		p.reign, p.end = context.WithCancel(context.Background())
	}
	p.host, p.doubted = host, false
}

// doubt notes that a call failed during a reign. That says nothing against a later host.
func (p *primary) doubt(reign context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doubted = p.doubted || reign == p.reign
}

func (p *primary) currentReign() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reign
}
