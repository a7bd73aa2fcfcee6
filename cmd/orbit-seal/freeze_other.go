//go:build !unix

package main

import "os"

const canFreeze = false

func freeze(*os.Process) {}

func thaw(*os.Process) {}
