package console

import (
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/service"
	"github.com/orbit-tasks/orbit/internal/web"
)

func TestALaggingSubscriptionNeedsAttention(t *testing.T) {
	for _, c := range []struct {
		lag       time.Duration
		consumers int
		paused    bool
		want      string
	}{
		{30 * time.Second, 0, false, ""},
		{3 * time.Minute, 1, false, ""},
		{3 * time.Minute, 0, true, ""},
		{3 * time.Minute, 0, false, "Its oldest event has waited for 3 min, and no consumer is connected."},
		{6 * time.Minute, 1, false, "Its oldest event has waited for 6 min."},
	} {
		info := &orbit.SubscriptionInfo{Queue: "billing", Name: "ledger", OldestAge: orbit.Duration(c.lag)}
		info.Paused = c.paused
		got := ""
		for _, found := range subscriptionConcerns(&visit{Language: &web.Language{}}, info, service.Attendance{{Queue: "billing", Subscription: "ledger"}: c.consumers, {Queue: "billing"}: 1}) {
			got += found.Text
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
