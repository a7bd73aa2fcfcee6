//go:build !unix

package main

import "os"

// lockDirectory does nothing, as this system cannot lock a directory.
func lockDirectory(*os.File) {}
