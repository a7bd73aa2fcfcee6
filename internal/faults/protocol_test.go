package faults

import (
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/wire"
)

// Missing the answer would turn a dropped reply into a silent link, which is another fault.
func TestTheProxyFindsTheAnswerAmongANodesMessages(t *testing.T) {
	frame := func(down wire.Down[orbit.Lease, orbit.Answer]) []byte {
		data, err := down.MarshalMsg(nil)
		if err != nil {
			t.Fatal(err)
		}
		return append([]byte{0x82, 126, byte(len(data) >> 8), byte(len(data))}, data...)
	}
	answer, spoken := frame(wire.Down[orbit.Lease, orbit.Answer]{Answers: []*orbit.Answer{{}}}), &httpProtocol{}
	if spoken.answers(frame(wire.Down[orbit.Lease, orbit.Answer]{Grants: []*orbit.Lease{{}}})) || spoken.answers(answer[:5]) {
		t.Error("a grant, or half a message, passed for an answer")
	}
	if !spoken.answers(answer[5:]) {
		t.Error("the answer was missed")
	}
}
