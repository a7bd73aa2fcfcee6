package main

import (
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/orbittest"
)

func TestQuote(t *testing.T) {
	node := orbittest.Start(t)
	orbittest.Run(t, newWorker(node.Client.Queue("shipping")))

	if cents, err := quote(t.Context(), node.Client, parcel{Grams: 1000}); cents != 500 || err != nil {
		t.Errorf("1 kg costs %d, %v; want 500", cents, err)
	}
	if _, err := quote(t.Context(), node.Client, parcel{}); err == nil || !strings.Contains(err.Error(), "no weight") {
		t.Errorf("an empty parcel gives %v", err)
	}
}
