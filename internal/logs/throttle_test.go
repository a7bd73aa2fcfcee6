package logs

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodIsCutAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := Throttle(slog.New(slog.NewTextHandler(&out, nil))).With("node", 1)
		for range burst + 7 {
			log.Warn("flood")
		}
		log.Warn("rare")
		time.Sleep(window)
		log.Warn("flood")
		if text := out.String(); strings.Count(text, "flood") != burst+1 || !strings.Contains(text, "rare") || !strings.HasSuffix(text, "dropped_before=7\n") {
			t.Fatal(text)
		}
	})
}
