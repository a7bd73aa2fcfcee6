package orbit

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
)

func TestCrewStartsEveryJobWhileOthersBlockOrExit(t *testing.T) {
	// The bubble fails the test if its goroutines deadlock, or outlive it.
	synctest.Test(t, func(*testing.T) {
		var c crew
		defer c.dismiss()
		for range 2 {
			var started sync.WaitGroup
			started.Add(300)
			for i := range 300 {
				c.add(func() {
					switch started.Done(); i % 3 {
					case 0:
						started.Wait()
					case 1:
						runtime.Goexit()
					}
				})
			}
			started.Wait()
			synctest.Wait()
		}
	})
}
