//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// shield keeps the terminal's Ctrl-C from Codex, since it is meant for one turn.
func shield(codex *exec.Cmd) { codex.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
