//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

var relayedSignals = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2}

// sentByTerminal reports whether the child has had this signal too. A terminal
// signals its whole foreground group, and a second Ctrl-C would cut short the
// child's clean-up, in which it sends its last spans.
func sentByTerminal(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	ours, _ := unix.Getpgid(0) // It cannot fail for the caller's own process.
	return err == nil && foreground == ours
}
