package main

import "testing"

// Queues hold these keys, so they may never change.
func TestLineKeysAreStable(t *testing.T) {
	var keys lineKeys
	for _, step := range []struct{ line, want string }{
		{`{"type":"a","payload":9007199254740993}`, "line-tPAwWZGI7sNYe7tXVQM1ZqAa"},
		{`{ "payload": 9007199254740993, "type": "a" }`, "line-IYnODHx2yGHa7jKsKLyI7EFx"},
	} {
		digest, err := digestLine([]byte(step.line))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := keys.next(digest); got != step.want || err != nil {
			t.Errorf("the key of %s is %q, %v; want %q", step.line, got, err, step.want)
		}
	}
}

func TestLineCountsGoOnBeyondMemory(t *testing.T) {
	var counts lineCounts
	defer counts.close()
	for round := range int64(3) {
		for line := range int64(countsInMemory + 200) {
			if got, err := counts.add(line); got != round+1 || err != nil {
				t.Fatalf("line %d was seen %d times, %v; want %d", line, got, err, round+1)
			}
		}
	}
	if len(counts.memory) > countsInMemory {
		t.Errorf("%d counts are in memory", len(counts.memory))
	}
}
