package server

func (s *Server) mountMetrics() {}
