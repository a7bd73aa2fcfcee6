package sealing

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// serveMetrics shows the caller's app, or every app to the admin token. Counts and times of seals
// are those of the queue, which Orbit's own metrics have.
func (s *Service) serveMetrics(c *call) error {
	expiry := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "orbit_seal_certificate_expiry_timestamp_seconds", Help: "When an identity's certificate expires. Disabled identities are left out.",
	}, []string{"app", "identity"})
	spaces := []*space{c.Who.space}
	if c.Who.Admin {
		spaces = s.allServed()
	}
	for _, p := range spaces {
		identities, err := p.identities(c.Context())
		if err != nil {
			return err
		}
		for _, identity := range identities {
			if !identity.Disabled {
				expiry.WithLabelValues(p.app, identity.Name).Set(float64(identity.NotAfter.Unix()))
			}
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(expiry)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(c.Writer, c.Request)
	return nil
}
