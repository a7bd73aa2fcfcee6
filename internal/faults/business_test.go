package faults_test

import (
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// watched is an actor whose links to Orbit and to its own database pass through proxies.
type watched struct {
	*cluster.Actor
	orbit, business *faults.Proxy
}

func addWatched(t *testing.T, c *cluster.Cluster, role cluster.Role) watched {
	w := watched{orbit: faults.NewProxy(t, c.Nodes[0].URL)}
	w.Actor = c.Add(role, cluster.Via(w.orbit.URL), func(p *cluster.Part) {
		if p.Business.Kind != testdb.SQLite {
			w.business = faults.NewProxy(t, p.Business.URL)
			p.Business.URL = w.business.URL
		}
	})
	return w
}

// killAt kills the actor at a request, and starts it again.
func (w watched) killAt(proxy *faults.Proxy, effect faults.Effect, match faults.Match) {
	proxy.Arm(effect, match).Await()
	w.Kill()
	proxy.Cut()
	w.Restart()
}

// killAtEachStep kills the actor just before and just after each of its steps takes effect.
func (w watched) killAtEachStep(toOrbit faults.Match, sql ...faults.Match) {
	for _, effect := range []faults.Effect{faults.StallRequest, faults.StallReply} {
		w.killAt(w.orbit, effect, toOrbit)
		// No proxy fits between a process and its SQLite file.
		for _, step := range sql {
			if w.business != nil {
				w.killAt(w.business, effect, step)
			}
		}
	}
}

func statement(start string) faults.Match {
	return func(r *faults.Request) bool { return strings.Contains(r.SQL, start) }
}

var acknowledgement = faults.Mentioning(`"action":"ack"`)

func TestKillOfAConsumerAtEachStep(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Business: testdb.New(t, db.Kind)})
		c.Add(cluster.Producer)
		c.Add(cluster.Worker)
		addWatched(t, c, cluster.Consumer).killAtEachStep(acknowledgement,
			statement("INTO orbit_inbox_tasks"), statement("FROM orbit_inbox_events"), statement("INTO orbit_inbox_events"),
			statement("INTO ledger"), faults.CommitOf("INTO ledger"))
		c.AwaitSuccesses(30)
		c.Finish()
	}, allKinds...)
}

func TestKillOfARelayAndOfAnOutboxWriterAtEachStep(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Business: testdb.New(t, db.Kind)})
		c.Add(cluster.Worker)
		clerk := addWatched(t, c, cluster.Clerk)
		addWatched(t, c, cluster.Relay).killAtEachStep(faults.Mentioning("/tasks/batch"),
			statement("FROM orbit_outbox o"), statement("DELETE"), faults.CommitOf("DELETE"))
		for _, step := range []faults.Match{statement("INTO orbit_outbox"), faults.CommitOf("INTO orbit_outbox")} {
			if clerk.business != nil {
				clerk.killAt(clerk.business, faults.StallRequest, step)
				clerk.killAt(clerk.business, faults.StallReply, step)
			}
		}
		c.AwaitSuccesses(30)
		c.Finish()
	}, allKinds...)
}
