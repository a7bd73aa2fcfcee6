// Package metrics serves Prometheus metrics. Their labels are the names of apps, queues and
// subscriptions, and fixed words: never a task's type, keys or labels.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/service"
)

// These describe one node.
var (
	databaseErrors = counter("database_errors_total", "Transactions and polls of this node that the database failed.")
	refused        = counter("overload_refusals_total", "Requests and connections that this node refused, by the limit that they met.", "limit")
	commits        = counter("commits_total", "Transactions of queues that this node committed.")
	commitTime     = counter("commit_seconds_total", "Their time from asking for the queue's lock, summed.")
	connections    = gauge("connections", "Open connections, WebSockets included.")
	requestBytes   = gauge("request_memory_bytes", "Of the large requests and replies in flight.")
)

// Mount adds GET /metrics to a node's routes.
func Mount(mux *rest.Mux[*auth.Caller], s *service.Service, listener *rest.Listener) {
	mux.Raw(rest.Route{Pattern: "GET /metrics", Summary: "Read Prometheus metrics", Scope: orbit.ScopeRead}, func(c *rest.Call[*auth.Caller]) error {
		apps, err := s.Measure(c.Context(), c.Who, c.Header.Get("Orbit-App") == "")
		if err != nil {
			return err
		}
		var figures scrape
		for i := range apps {
			figures.addApp(&apps[i])
		}
		open, turnedAway := listener.Connections()
		stats, registry := &s.Engine.Stats, prometheus.NewRegistry()
		figures.count(databaseErrors, stats.Errors.Load())
		figures.count(refused, turnedAway, "connections")
		figures.count(refused, mux.Budget.Refused.Load(), "memory")
		// A node's load would tell one app of the others.
		if c.Who.Admin {
			figures.count(commits, stats.Commits.Load())
			figures.add(commitTime, float64(stats.CommitMicros.Load())/1e6)
			figures.count(connections, open)
			figures.count(requestBytes, mux.Budget.Used.Load())
			registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		}
		registry.MustRegister(figures)
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(c.Writer, c.Request)
		return nil
	})
}

type family struct {
	description *prometheus.Desc
	kind        prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("orbit_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("orbit_"+name, help, labels, nil), prometheus.CounterValue}
}

// scrape is the figures of one request, as a prometheus.Collector.
type scrape []prometheus.Metric

func (scrape) Describe(chan<- *prometheus.Desc) {}

func (s scrape) Collect(out chan<- prometheus.Metric) {
	for _, metric := range s {
		out <- metric
	}
}

func (s *scrape) add(f family, value float64, labels ...string) {
	*s = append(*s, prometheus.MustNewConstMetric(f.description, f.kind, value, labels...))
}

func (s *scrape) count(f family, value int64, labels ...string) { s.add(f, float64(value), labels...) }

func (s *scrape) seconds(f family, value time.Duration, labels ...string) {
	s.add(f, value.Seconds(), labels...)
}

func (s *scrape) flag(f family, set bool, labels ...string) {
	if set {
		s.add(f, 1, labels...)
	} else {
		s.add(f, 0, labels...)
	}
}
