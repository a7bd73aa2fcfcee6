package queue

import (
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Window is the recent history that a rate is judged by. Events close in time share a burst, which
// counts as if all came at its end: that keeps the window small, and never lets too many through.
type Window []Burst

// Burst is Count events from one time through another.
type Burst struct {
	From    int64 `json:"from"`
	Through int64 `json:"through"`
	Count   int64 `json:"count"`
}

// burstsPerPeriod bounds both a window's size and how much of its rate is given away.
const burstsPerPeriod = 64

// live returns the bursts that still count.
func (w Window) live(rate orbit.Rate, now int64) Window {
	for len(w) > 0 && (rate.Count == 0 || w[0].Through+micros(rate.Per) <= now) {
		w = w[1:]
	}
	if len(w) == 0 {
		return nil
	}
	return w
}

// Used is how many events the last period has had.
func (w Window) Used(rate orbit.Rate, now int64) (used int64) {
	for _, burst := range w.live(rate, now) {
		used += burst.Count
	}
	return used
}

// room is how many events the rate allows now.
func (w Window) room(rate orbit.Rate, now int64) int64 {
	if rate.Count == 0 {
		return Never
	}
	return max(int64(rate.Count)-w.Used(rate, now), 0)
}

// roomAt is when the rate next allows count events.
func (w Window) roomAt(rate orbit.Rate, now, count int64) int64 {
	at, excess := now, w.Used(rate, now)+count-int64(rate.Count)
	for _, burst := range w.live(rate, now) {
		if excess <= 0 {
			break
		}
		at, excess = burst.Through+micros(rate.Per), excess-burst.Count
	}
	return at
}

// with returns the window after count more events that are no later than at.
func (w Window) with(rate orbit.Rate, now, at, count int64) Window {
	if w = slices.Clone(w.live(rate, now)); rate.Count == 0 {
		return nil
	}
	if last := len(w) - 1; last >= 0 && (count == 0 || at-w[last].From < micros(rate.Per)/burstsPerPeriod) {
		w[last].Through, w[last].Count = max(at, w[last].Through), w[last].Count+count
		return w
	}
	return append(w, Burst{at, at, count})
}

func checkRate(field string, rate *orbit.Rate) *orbit.Error {
	if rate == nil || rate.Count == 0 {
		return nil
	}
	if err := CheckRange(field+".count", &rate.Count, 0, 1_000_000_000, 100); err != nil {
		return err
	}
	return checkDuration(field+".per", &rate.Per, time.Millisecond, 366*24*time.Hour, "1s")
}
