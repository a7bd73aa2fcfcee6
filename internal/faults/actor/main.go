// Command actor is one user of Orbit in a fault test. It plays the role given in ACTOR until
// SIGTERM, and records what it asks and is told.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
)

type actor struct {
	cluster.Part
	*history.Log
	client *orbit.Client
	random *rand.Rand
	// prefix is this run's own, so that a restart repeats no name.
	prefix string
	named  int
}

var roles = map[cluster.Role]func(*actor, context.Context) error{
	cluster.Producer: (*actor).produce,
	cluster.Worker:   (*actor).work,
	cluster.Consumer: (*actor).consume,
	cluster.Clerk:    (*actor).takeOrders,
	cluster.Tenant:   (*actor).pressLimits,
	cluster.Signer:   (*actor).sign,
	cluster.Relay:    (*actor).relay,
}

func main() {
	if err := play(); err != nil {
		log.Fatal(err)
	}
}

func play() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	a := &actor{}
	if err := json.Unmarshal([]byte(os.Getenv("ACTOR")), &a.Part); err != nil {
		return fmt.Errorf("ACTOR: %w", err)
	}
	a.random, a.prefix = rand.New(rand.NewPCG(a.Seed, 0)), fmt.Sprintf("%s-%x-", a.Name, time.Now().UnixMilli()&0xfffffff)
	if a.Log, err = history.Open(a.History, a.Name); err != nil {
		return err
	}
	if a.client, err = orbit.NewClient(a.nodes(), a.Token); err != nil {
		return err
	}
	a.note(roles[a.Role](a, ctx))
	return nil
}

func (a *actor) nodes() string { return strings.Join(a.URLs, ",") }

// note records an error that no caller should see, and reports whether there was none.
func (a *actor) note(err error) bool {
	if err != nil {
		a.Add(history.Record{Kind: history.Errored, Text: err.Error()})
	}
	return err == nil
}

func (a *actor) newName() string {
	a.named++
	return fmt.Sprint(a.prefix, a.named)
}

// aside stretches the pause of a side workload, which leaves the machine to large bursts.
func (a *actor) aside(pause time.Duration) time.Duration { return pause * time.Duration(1+a.Burst/100) }

// repeat takes a step again and again. A step that has begun is finished.
func repeat(ctx context.Context, pause time.Duration, step func(context.Context)) error {
	for ctx.Err() == nil {
		step(context.WithoutCancel(ctx))
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil
}
