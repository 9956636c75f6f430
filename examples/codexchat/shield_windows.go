package main

import (
	"os/exec"
	"syscall"
)

// shield keeps the console's Ctrl-C from Codex, since it is meant for one turn.
func shield(codex *exec.Cmd) {
	codex.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
