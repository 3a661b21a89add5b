//go:build unix

package harness

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Postgres is a server of the test's own, on loopback.
type Postgres struct {
	// URL has Password in it.
	URL string

	t         testing.TB
	dir, port string
	process   *exec.Cmd
}

// Password must reach no log.
const Password = "s3cr3t-of-the-ledger"

// RunPostgres starts a server that lasts as long as the test.
func RunPostgres(t testing.TB) *Postgres {
	t.Helper()
	// The server does not run as root, and so could not enter the test's own directory.
	dir, err := os.MkdirTemp("", "postgres")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(Password), 0o644))
	address := FreeAddress()
	p := &Postgres{URL: "postgres://ledger:" + Password + "@" + address + "/postgres?sslmode=disable", t: t, dir: dir}
	_, p.port, _ = net.SplitHostPort(address)
	t.Cleanup(func() {
		p.Stop()
		require.NoError(t, os.RemoveAll(dir))
	})
	out, err := p.command("initdb", "--pgdata=data", "--username=ledger", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync").CombinedOutput()
	require.NoError(t, err, "%s", out)
	p.Start()
	return p
}

func (p *Postgres) command(program string, arguments ...string) *exec.Cmd {
	// Debian keeps the server's programs off the path.
	if installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(installed) > 0 {
		program = installed[len(installed)-1]
	}
	if _, err := os.Stat("/usr/sbin/" + program); err == nil {
		program = "/usr/sbin/" + program
	}
	command := exec.Command(program, arguments...)
	if command.Dir = p.dir; os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(p.t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	return command
}

// Start starts the server, and waits until it is ready.
func (p *Postgres) Start() {
	p.process = p.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", p.port, "-k", "")
	require.NoError(p.t, p.process.Start())
	Await(p.t, "PostgreSQL", func() bool {
		return p.command("pg_isready", "-h", "127.0.0.1", "-p", p.port, "-U", "ledger").Run() == nil
	})
}

// Stop ends the server at once, as a crash would.
func (p *Postgres) Stop() {
	if p.process != nil {
		_ = p.process.Process.Signal(syscall.SIGQUIT) // It fails only if the process has ended.
		_ = p.process.Wait()
		p.process = nil
	}
}

// Query returns the result of a statement as psql prints it.
func (p *Postgres) Query(statement string) string {
	out, err := p.command("psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", statement, p.URL).CombinedOutput()
	require.NoError(p.t, err, "%s", out)
	return string(out)
}

// FailOver crashes the server, and starts it again as a standby, which is read-only until it is promoted.
func (p *Postgres) FailOver() {
	p.Stop()
	require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, "data", "standby.signal"), nil, 0o644))
	p.Start()
}

// Promote makes a standby take writes. Its connections stay open.
func (p *Postgres) Promote() { p.Query("SELECT pg_promote()") }

// Pool starts PgBouncer in transaction mode, and returns the URL that goes through it.
func (p *Postgres) Pool() string {
	address := FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	for name, text := range map[string]string{
		"users": `"ledger" "` + Password + `"`,
		"pool.ini": "[databases]\n* = host=127.0.0.1 port=" + p.port + "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = " + port +
			"\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 2\n",
	} {
		require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
	}
	pool := p.command("pgbouncer", "pool.ini")
	require.NoError(p.t, pool.Start())
	p.t.Cleanup(func() {
		_ = pool.Process.Kill() // It fails only if the process has ended.
		_ = pool.Wait()
	})
	url := strings.Replace(p.URL, ":"+p.port, ":"+port, 1)
	Await(p.t, "PgBouncer", func() bool {
		_, err := SQL(p.t.Context(), url, "SELECT 1")
		return err == nil
	})
	return url
}

// NewDatabase returns the URL of an empty one.
func (p *Postgres) NewDatabase(name string) string {
	p.Query("CREATE DATABASE " + name)
	return strings.Replace(p.URL, "/postgres?", "/"+name+"?", 1)
}
