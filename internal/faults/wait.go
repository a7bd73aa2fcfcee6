package faults

import (
	"testing"
	"time"
)

// patience is how long a test waits for anything. It is generous, for the sake of busy machines.
const patience = 2 * time.Minute

// Eventually waits for a condition, and fails the test if it does not come.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for: %s", what)
		}
	}
}

// Await returns the next value of a channel, and fails the test if none comes.
func Await[T any](t testing.TB, what string, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatalf("still waiting for: %s", what)
	}
	return value
}
