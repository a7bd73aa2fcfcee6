package faults_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

var (
	mixTasks  = flag.Int64("tasks", 500, "how many tasks must succeed in the random mix")
	mixFaults = flag.Int64("faults", 8, "how many faults the random mix suffers")
	mixSeed   = flag.Uint64("seed", 1, "chooses the faults and the tasks of the random mix")
)

// mix breaks one part of a cluster after another. Each fault is mended before the next.
type mix struct {
	*cluster.Cluster
	t      *testing.T
	random *rand.Rand
	server *testdb.Server
}

func TestRandomMix(t *testing.T) {
	eachKind(t, allKinds, func(t *testing.T, kind testdb.Kind) {
		m := &mix{t: t, random: rand.New(rand.NewPCG(*mixSeed, uint64(len(kind))))}
		db, choices := testdb.DB{Kind: kind, Dir: t.TempDir()}, m.processFaults()
		options := cluster.Options{Proxied: true, Seed: *mixSeed, Burst: int(min(4+*mixTasks/1000, 1000))}
		if kind != testdb.SQLite {
			m.server, db = testdb.NewServer(t, kind)
			options.Business = testdb.DB{Kind: kind, URL: must(m.server.NewDatabase())(t)}
			maps.Copy(choices, m.databaseFaults())
		}
		m.Cluster = cluster.Start(t, db, options)
		m.AddSealing()
		m.Load()

		var deck []string
		for number := range *mixFaults {
			// Every kind of fault comes once before any comes again.
			if len(deck) == 0 {
				deck = slices.Sorted(maps.Keys(choices))
				m.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			t.Logf("%s fault %d, after %d tasks: %s", time.Now().Format(time.TimeOnly), number+1, m.succeeded(), deck[0])
			choices[deck[0]]()
			deck = deck[1:]
			m.NoteSkippedTicks()
			m.AwaitTotal(max(m.succeeded()+20, *mixTasks*(number+1) / *mixFaults))
		}
		m.Finish()
	})
}

func (m *mix) succeeded() int64 { return m.Counts()[orbit.StateSucceeded] }

func pick[T any](m *mix, choices []T) T { return choices[m.random.IntN(len(choices))] }

// aWhile is as often shorter than a lease as longer.
func (m *mix) aWhile() { time.Sleep(time.Duration(m.random.Int64N(int64(2 * m.Lease)))) }

func (m *mix) kill(processes ...*faults.Process) {
	for _, process := range processes {
		expect(m.t, fmt.Sprint(process.Args, " still running"), process.Running(), true)
		process.Kill()
	}
	m.aWhile()
	for _, process := range processes {
		process.Restart()
	}
}

func (m *mix) freeze(process *faults.Process) {
	process.Freeze()
	m.aWhile()
	m.aWhile()
	process.Thaw()
}

func (m *mix) processFaults() map[string]func() {
	choices := map[string]func(){
		"kill a node":           func() { m.kill(pick(m, m.Nodes).Process) },
		"kill all nodes":        func() { m.kill(m.Nodes[0].Process, m.Nodes[1].Process, m.Nodes[2].Process) },
		"freeze a node":         func() { m.freeze(pick(m, m.Nodes).Process) },
		"kill a sealing node":   func() { m.kill(pick(m, m.Sealers).Process) },
		"freeze a sealing node": func() { m.freeze(pick(m, m.Sealers).Process) },
		"restart a node": func() {
			node := pick(m, m.Nodes)
			node.AwaitReady()
			expect(m.t, "the exit status", node.Terminate(), 0)
			node.Restart()
		},
	}
	for _, role := range []cluster.Role{cluster.Producer, cluster.Worker, cluster.Consumer, cluster.Relay, cluster.Clerk, cluster.Tenant, cluster.Signer} {
		choices["kill a "+string(role)] = func() { m.kill(pick(m, m.Playing(role)).Process) }
		choices["freeze a "+string(role)] = func() { m.freeze(pick(m, m.Playing(role)).Process) }
	}
	return choices
}

// catchCommit waits until a commit of any node has met an effect.
func (m *mix) catchCommit(effect faults.Effect) {
	var traps []*faults.Trap
	for _, link := range m.Links {
		traps = append(traps, link.Arm(effect, faults.CommitOf("UPDATE orbit_queues")))
	}
	faults.Eventually(m.t, "a commit to be caught", func() bool { return slices.ContainsFunc(traps, (*faults.Trap).HasFired) })
	for _, trap := range traps {
		trap.Disarm()
	}
}

func (m *mix) databaseFaults() map[string]func() {
	briefly := func(fault func()) func() {
		return func() {
			fault()
			m.aWhile()
			m.aWhile()
			for _, link := range m.Links {
				link.Restore()
			}
		}
	}
	return map[string]func(){
		"lose a commit":         func() { m.catchCommit(faults.DropRequest) },
		"lose a commit's reply": func() { m.catchCommit(faults.DropReply) },
		"cut a link":            func() { pick(m, m.Links).Cut() },
		"stall a commit":        briefly(func() { m.catchCommit(faults.StallMidRequest) }),
		"silence a link":        briefly(func() { pick(m, m.Links).Silence() }),
		"slow a link":           briefly(func() { pick(m, m.Links).Delay(30 * time.Millisecond) }),
		"kill the database": func() {
			m.server.Kill()
			m.aWhile()
			check(m.t, m.server.Resume())
		},
	}
}
