package main

import (
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }
