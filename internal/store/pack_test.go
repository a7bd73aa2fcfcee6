package store

import (
	"reflect"
	"testing"

	"github.com/orbit-tasks/orbit/internal/queue"
)

var packedSample = []freshItem{
	{queue.Item{Seq: 1, Lane: queue.ReadyLane, Rank: -1 << 62, Priority: 1000, Key: "a\x00", HoldsKey: true, Extra: queue.Extra{Group: "g"}}, 3},
	{queue.Item{Seq: 2, Lane: queue.LeaseLane, Rank: queue.Never, Fence: 7, Worker: "w"}, 3},
	{queue.Item{Track: 9, Seq: 1, Lane: queue.LeaseLane, Worker: "w", HasHistory: true}, 0},
}

func packAll(rows []freshItem) []byte {
	pointers := make([]*freshItem, len(rows))
	for i := range rows {
		pointers[i] = &rows[i]
	}
	return pack(freshColumns, pointers)
}

func TestPackedRowsComeBackWholeOrNotAtAll(t *testing.T) {
	packed := packAll(packedSample)
	if got, err := unpack(freshColumns, packed); err != nil || !reflect.DeepEqual(got, packedSample) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for length := range packed {
		if _, err := unpack(freshColumns, packed[:length]); err == nil {
			t.Errorf("the first %d of %d bytes passed as whole", length, len(packed))
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(packAll(packedSample))
	f.Fuzz(func(t *testing.T, packed []byte) {
		if rows, err := unpack(freshColumns, packed); err == nil && len(rows) > 0 {
			if again, err := unpack(freshColumns, packAll(rows)); err != nil || len(again) != len(rows) {
				t.Fatalf("%d rows came back as %d: %v", len(rows), len(again), err)
			}
		}
	})
}
