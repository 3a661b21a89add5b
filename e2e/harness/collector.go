// Package harness runs the built collector on loopback, between a sender and a backend.
package harness

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Path returns the absolute path of a file in the repository.
func Path(elements ...string) string {
	return filepath.Join(append([]string{root}, elements...)...)
}

// root is the checkout around the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "e2e", "harness")); err == nil {
			return dir
		}
	}
	panic("the working directory must be within the checkout")
}()

// The binaries that make build writes.
var (
	CollectorBinary = Path("bin", "otelcol-agentcontract")
	CLI             = Path("bin", "agentcontract")
)

// lastPort walks a range below the ephemeral one, so no outgoing connection takes a port while its collector restarts.
var lastPort atomic.Int32

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() string {
	for {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(20000+(os.Getpid()*397+int(lastPort.Add(1)))%12000))
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

// Setup says how to run a collector.
type Setup struct {
	// Binary defaults to CollectorBinary.
	Binary string
	// Example names a file in examples, whose addresses are replaced by free ones.
	Example string
	// Text is a whole configuration, which is treated as an example is.
	Text string
	// Configs are YAML documents that are merged over it. They may use ${env:GRPC} and ${env:HTTP}.
	Configs []string
	Flags   []string
	Env     []string
	// Dir is the working directory, where the examples keep their files.
	Dir string
}

// Collector is a process that can be stopped and started again on the same addresses.
type Collector struct {
	// GRPC and HTTP take OTLP. Telemetry serves the collector's own metrics, and Ledger the connector's.
	GRPC, HTTP, Telemetry, Ledger string
	Setup

	process *exec.Cmd
	exited  chan struct{}
}

// New prepares a collector, and does not start it.
func New(setup Setup) (*Collector, error) {
	c := &Collector{GRPC: FreeAddress(), HTTP: FreeAddress(), Telemetry: FreeAddress(), Ledger: FreeAddress(), Setup: setup}
	_, port, _ := net.SplitHostPort(c.Telemetry)
	c.Configs = append([]string{`service: {telemetry: {metrics: {readers: [{pull: {exporter: {prometheus: ` +
		`{host: 127.0.0.1, port: ` + port + `, without_type_suffix: true, without_units: true}}}}]}}}`}, c.Configs...)
	if setup.Example != "" {
		example, err := os.ReadFile(Path("examples", setup.Example+".yaml"))
		if err != nil {
			return nil, err
		}
		c.Text = string(example)
	}
	if c.Text != "" {
		addresses := strings.NewReplacer(
			":4317", portOf(c.GRPC), ":4318", portOf(c.HTTP), ":8889", portOf(c.Ledger), ":13133", portOf(FreeAddress()), "port: 8888", "port: "+port)
		text := addresses.Replace(c.Text)
		if strings.Contains(text, "telemetry:") {
			c.Configs = c.Configs[1:]
		}
		c.Configs = append([]string{text}, c.Configs...)
	}
	return c, nil
}

// portOf returns the port with its colon.
func portOf(address string) string { return address[strings.LastIndexByte(address, ':'):] }

func (c *Collector) logPath() string { return filepath.Join(c.Dir, "collector.log") }

// Log returns all that the collector has written, over all its runs.
func (c *Collector) Log() string {
	text, _ := os.ReadFile(c.logPath())
	return string(text)
}

// Launch starts the process, and does not wait for it to be ready.
func (c *Collector) Launch() error {
	log, err := os.OpenFile(c.logPath(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(cmp.Or(c.Binary, CollectorBinary), c.Flags...)
	for _, config := range c.Configs {
		process.Args = append(process.Args, "--config", "yaml:"+config)
	}
	process.Dir, process.Stdout, process.Stderr = c.Dir, log, log
	process.Env = slices.Concat(os.Environ(), []string{"GRPC=" + c.GRPC, "HTTP=" + c.HTTP}, c.Env)
	if err := process.Start(); err != nil {
		return fmt.Errorf("%w; run make build", err)
	}
	exited := make(chan struct{})
	c.process, c.exited = process, exited
	go func() {
		_ = process.Wait() // Stop reads the state.
		close(exited)
	}()
	return nil
}

// Start starts the process, and waits until it is ready.
func (c *Collector) Start() error { return c.untilReady(c.Launch) }

// Reload sends SIGHUP, and waits until the collector is ready again.
func (c *Collector) Reload() error {
	return c.untilReady(func() error { return c.process.Process.Signal(syscall.SIGHUP) })
}

func (c *Collector) untilReady(begin func() error) error {
	const ready = "Everything is ready"
	before := strings.Count(c.Log(), ready)
	if err := begin(); err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline) && c.running(); time.Sleep(10 * time.Millisecond) {
		if strings.Count(c.Log(), ready) > before {
			return nil
		}
	}
	c.Kill()
	return fmt.Errorf("the collector did not start:\n%s", c.Log())
}

func (c *Collector) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return c.process != nil
	}
}

// Stop sends SIGTERM, and waits for a clean exit.
func (c *Collector) Stop() error {
	if err := c.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	if <-c.exited; !c.process.ProcessState.Success() {
		return fmt.Errorf("the collector ended with %s:\n%s", c.process.ProcessState, c.Log())
	}
	return nil
}

// Kill sends SIGKILL, and waits. It reports whether the process was still running.
func (c *Collector) Kill() bool {
	if !c.running() {
		return false
	}
	_ = c.process.Process.Kill() // It fails only if the process has ended.
	<-c.exited
	return true
}

// CPU returns the processor time that the process has used. It needs Linux.
func (c *Collector) CPU() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", c.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	// utime and stime, in hundredths of a second.
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	return (user + system) * 10 * time.Millisecond, err
}

// Memory returns the resident bytes, now and at their peak. It needs Linux.
func (c *Collector) Memory() (now, peak int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.process.Process.Pid))
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &now)
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &peak)
	}
	return now << 10, peak << 10, err
}
