package engine

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestEstimateNeverRunsAheadOfTheDatabase(t *testing.T) {
	// The database reads its clock at some moment between the question and the answer.
	for _, readAfter := range []time.Duration{0, time.Millisecond, 4 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			database := func(at time.Time) int64 { return at.Add(10 * time.Minute).UnixMicro() }
			var c clock
			asked := time.Now()
			time.Sleep(4 * time.Millisecond)
			c.note(database(asked.Add(readAfter)), asked)
			time.Sleep(100 * time.Millisecond)
			now, before, known := c.estimate()
			if !known || now > database(time.Now()) || now < database(before) || time.Since(before) > readingPrecision {
				t.Errorf("at %d, the estimate is %d since %d, known: %t", database(time.Now()), now, database(before), known)
			}

			// Neither an old reading nor a slow one is used.
			asked = time.Now()
			time.Sleep(readingLife)
			c.note(database(asked), asked)
			if _, _, known := c.estimate(); known {
				t.Error("the time is still known")
			}
		})
	}
}
