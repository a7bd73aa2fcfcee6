package sealing

import (
	"bytes"
	"fmt"
	"log/slog"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
)

// BenchmarkService times a visible RSA-2048 seal from request to reply, on SQLite and a directory.
// Each round seals new documents, one for each caller, whose uploads are not timed.
func BenchmarkService(b *testing.B) {
	for _, c := range []struct {
		name     string
		document sample.Options
		callers  int
	}{
		{"100KB", sample.Options{Pages: 5, Padding: 95_000}, 1},
		{"100KB-32-callers", sample.Options{Pages: 5, Padding: 95_000}, 32},
		{"50MB", sample.Options{Pages: 5, Padding: 50_000_000}, 1},
		{"2000-pages", sample.Options{Pages: 2000}, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newSerialWorld(b, func(config *Config) { config.Logger = slog.New(slog.DiscardHandler) })
			identity := keyOf(testpki.New(b).Issue("Acme", testpki.RSAKey()))
			identity.Image = pades.DemoImage().Bytes()
			must(w.admin.PutIdentity(b.Context(), "acme", identity))
			wanted := requestBy("acme", "a")
			wanted.Placements = []seal.Placement{{Page: -1}}
			var pdf bytes.Buffer
			w.ok(sample.Write(&pdf, c.document))
			for round := 0; b.Loop(); round++ {
				b.StopTimer()
				documents := make([]*seal.Document, c.callers)
				for i := range documents {
					documents[i] = w.admin.Document(fmt.Sprint(round, "/", i))
					must(put(b.Context(), documents[i], pdf.Bytes()))
				}
				b.StartTimer()
				var callers errgroup.Group
				for _, document := range documents {
					callers.Go(func() error { return errOf(document.Seal(b.Context(), wanted)) })
				}
				w.ok(callers.Wait())
			}
			b.ReportMetric(float64(b.N*c.callers)/b.Elapsed().Seconds(), "seals/s")
		})
	}
}
