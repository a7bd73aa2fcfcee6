package service

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Stream is a standing claim, with grants shown as G and reports given as R.
type Stream[G, R any] struct {
	*engine.Taker
	View func(*queue.Grant) G
	// Prepare checks reports. It returns their command, and where their answers will be once it has committed.
	Prepare func([]R) (command queue.Command, answers []*orbit.Answer)
	leave   func()
}

// Close ends the stream, and hands back the grants that were not collected.
func (s *Stream[G, R]) Close() {
	s.leave()
	s.Taker.Close()
}

func (s *Service) openStream[G, R any](who *auth.Caller, ref queue.Ref, claim queue.Claim, view func(*queue.Grant) G, prepare func([]R) (queue.Command, []*orbit.Answer)) (*Stream[G, R], error) {
	if err := queue.CheckKey("worker", claim.Worker); err != nil {
		return nil, err
	}
	taker, err := s.Engine.Take(ref, claim)
	if err != nil {
		return nil, err
	}
	visitor, leave := s.roster.enter(who, ref, claim, true)
	return &Stream[G, R]{taker, func(grant *queue.Grant) G { visitor.granted.Add(1); return view(grant) }, prepare, leave}, nil
}

// preparer returns a stream's Prepare, given how to check one report and where its answer will be.
func preparer[C interface {
	~[]Checked
	queue.Command
}, R, Checked any](check func(R) (Checked, *orbit.Answer, *orbit.Error)) func([]R) (queue.Command, []*orbit.Answer) {
	return func(given []R) (queue.Command, []*orbit.Answer) {
		command, places := make(C, 0, len(given)), make([]*orbit.Answer, len(given))
		for i := range given {
			if checked, place, err := check(given[i]); err != nil {
				places[i] = &orbit.Answer{Error: err}
			} else {
				command, places[i] = append(command, checked), place
			}
		}
		return command, places
	}
}
