package main

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// exitSignalled plus a signal's number is how shells report a death by that signal.
const exitSignalled = 128

// runChild runs a command to its end, and returns its exit status. The child
// stays in our process group, so it has the terminal as if it were run alone.
// Signals are the child's to act on: we outlive it, to report.
func runChild(child *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, len(relayedSignals))
	for _, s := range relayedSignals {
		if !signal.Ignored(s) { // As under nohup. Catching it would undo that for the child.
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case s := <-signals:
			if !sentByTerminal(s) {
				_ = child.Process.Signal(s) // It may have just ended.
			}
		case err := <-ended:
			if child.ProcessState == nil {
				return 0, err
			}
			if status, known := child.ProcessState.Sys().(syscall.WaitStatus); known && status.Signaled() {
				return exitSignalled + int(status.Signal()), nil
			}
			return child.ProcessState.ExitCode(), nil
		}
	}
}
