package server

import "github.com/orbit-tasks/orbit/internal/console"

func (s *Server) mountConsole(*Config) {
	pages := console.New(&s.api.ServeMux, s.service, s.api.Explain)
	s.background.Go(func() { pages.Record(s.service.Serving) })
}
