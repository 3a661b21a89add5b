package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// interrupt runs the CLI in a session of its own, on a terminal if one is given, and acts once its agent is ready.
func interrupt(t *testing.T, terminal *os.File, act func(*os.Process) error, steps ...string) (status int, stdout string) {
	cmd := exec.Command(os.Args[0], append([]string{"as-cli"}, runArguments(nil, steps...)...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: terminal != nil}
	if terminal != nil {
		cmd.Stdin = terminal
	}
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	out := bufio.NewReader(pipe)
	ready, err := out.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "ready\n", ready)
	require.NoError(t, act(cmd.Process))
	rest, err := io.ReadAll(out)
	require.NoError(t, err)
	_ = cmd.Wait() // The status tells.
	return cmd.ProcessState.ExitCode(), string(rest)
}

func TestSignalsReachTheCommandAndItsLastSpansCount(t *testing.T) {
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGTERM} {
		status, out := interrupt(t, nil, func(p *os.Process) error { return p.Signal(s) }, "await", "grpc="+cleanFile)
		assert.Zero(t, status)
		assert.Contains(t, out, fmt.Sprintf("got %v and 0 more", s))
		assert.Contains(t, out, "1 clean")
	}
}

func TestDeathBySignalIsPassedOnAfterTheReport(t *testing.T) {
	status, out := interrupt(t, nil, func(p *os.Process) error { return p.Signal(unix.SIGTERM) }, "json="+cleanFile, "hang")
	assert.Equal(t, 143, status)
	assert.Contains(t, out, "1 clean")
}

func TestCtrlCReachesTheCommandOnce(t *testing.T) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer keyboard.Close()
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer terminal.Close()

	status, out := interrupt(t, terminal, func(*os.Process) error {
		_, err := keyboard.WriteString("\x03")
		return err
	}, "await", "json="+cleanFile)
	assert.Zero(t, status)
	assert.Contains(t, out, "got interrupt and 0 more")
	assert.Contains(t, out, "1 clean")
}
