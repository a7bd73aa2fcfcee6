package main

import "syscall"

// dieWithWorker keeps a program from running on beside its next attempt when the worker is killed.
func dieWithWorker(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
