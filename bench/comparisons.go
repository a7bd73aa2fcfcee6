package main

import (
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// comparison is one workload on two sides.
type comparison struct {
	workload    string
	db          testdb.Kind
	load        load
	orbit, peer side
	target      float64
}

const (
	mysql    = testdb.MySQL
	postgres = testdb.Postgres
	sqlite   = testdb.SQLite
)

// A slow peer gets fewer tasks, so that every run takes some seconds.
var withPeers = []comparison{
	{"single", postgres, single, orbitOn(postgres, 60_000), riverOn(postgres, 20_000), 3},
	{"single", mysql, single, orbitOn(mysql, 40_000), riverOn(postgres, 20_000), 2},
	{"single", sqlite, single, orbitOn(sqlite, 60_000), asynqOnRedis(30_000), 2},
	{"single", sqlite, single, orbitOn(sqlite, 60_000), riverOn(sqlite, 4000), 1},
	{"batch", postgres, batch, orbitOn(postgres, 100_000), riverOn(postgres, 100_000), 2},
	{"batch", mysql, batch, orbitOn(mysql, 100_000), riverOn(postgres, 100_000), 1},
	{"batch", sqlite, batch, orbitOn(sqlite, 100_000), riverOn(sqlite, 10_000), 10},
	{"drain", postgres, drain, orbitOn(postgres, 1_000_000), riverOn(postgres, 1_000_000), 2},
	{"keyed", postgres, keyed, orbitOn(postgres, 40_000), dbosOnPostgres(3000), 15},
	{"latency", postgres, steady, orbitOn(postgres, 600), riverOn(postgres, 600), 1.5},
}

func overhead(name string, db testdb.Kind, target float64, features ...feature) comparison {
	return comparison{name, db, single, orbitOn(db, 50_000, features...), orbitOn(db, 50_000), target}
}

var withItself = []comparison{
	overhead("backlog", postgres, 1/1.2, delayedBacklog),
	overhead("backlog", sqlite, 1/1.2, delayedBacklog),
	{"ready_backlog", postgres, drain, orbitOn(postgres, 1_000_000), orbitOn(postgres, 100_000), 1 / 1.2},
	overhead("long_key", postgres, 0.9, longKeyLine),
	overhead("subscription", postgres, 0.7, acknowledged),
	overhead("subscription", mysql, 0.7, acknowledged),
	overhead("inbox", postgres, 0.5, throughInbox),
	overhead("inbox", mysql, 0.5, throughInbox),
	overhead("paused_subscription", sqlite, 0.9, pausedFarBehind),
	overhead("limits", postgres, 0.9, unreachedLimits),
	overhead("quota", postgres, 0.9, unreachedQuota),
	overhead("retention", postgres, 1/1.15, shortRetention),
	overhead("three_nodes", postgres, 0.8, threeNodes),
	{"three_nodes_1000_submitters", postgres, singles(1000), orbitOn(postgres, 100_000, threeNodes), orbitOn(postgres, 100_000), 0.8},
	{"three_nodes_batch", postgres, batch, orbitOn(postgres, 100_000, threeNodes), orbitOn(postgres, 100_000), 0.8},
}
