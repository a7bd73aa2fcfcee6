package main

// The collector runs whenever the heap has doubled, which for a busy node with little live data is
// hundreds of times a second. These bytes count as live but are never touched, so they use no memory.
//
//nolint:unused // It works by being there.
var heapFloor = make([]byte, 48<<20)
