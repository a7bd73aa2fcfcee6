package server

func (s *Server) mountConsole(*Config) {}
