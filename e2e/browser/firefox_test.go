package browser

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// firefox is driven through WebDriver BiDi.
type firefox struct {
	t      *testing.T
	socket *websocket.Conn
	tab    string
}

// preferences send all that is not for loopback to a proxy that is not there, so that the browser calls no one.
const preferences = `user_pref("network.proxy.type", 1);
user_pref("network.proxy.socks", "127.0.0.1");
user_pref("network.proxy.socks_port", %s);
user_pref("network.proxy.socks5_remote_dns", true);
user_pref("network.proxy.failover_direct", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("layout.css.prefers-color-scheme.content-override", %d);
`

func startFirefox(t *testing.T, scheme string) browser {
	program, err := exec.LookPath("firefox-esr")
	if err != nil {
		t.Skip("needs firefox-esr")
	}
	profile, address := t.TempDir(), harness.FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	_, unused, _ := net.SplitHostPort(harness.FreeAddress())
	harness.WriteFile(t, profile, "user.js", fmt.Sprintf(preferences, unused, slices.Index([]string{"dark", "light"}, scheme)))
	process := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", port)
	require.NoError(t, process.Start())
	f := &firefox{t: t}
	t.Cleanup(func() {
		if _, err := f.send("browser.close", "{}"); err != nil {
			_ = process.Process.Kill() // It fails only if the process has ended.
		}
		_ = process.Wait()
	})
	harness.Await(t, "Firefox", func() bool {
		f.socket, _, err = websocket.Dial(t.Context(), "ws://"+address+"/session", nil)
		return err == nil
	})
	f.socket.SetReadLimit(-1)
	f.must("session.new", `{"capabilities": {}}`)
	f.tab = f.must("browsingContext.create", `{"type": "tab"}`).Get("context").Raw
	return f
}

// send waits for the answer. No event is subscribed to, so it is the next message.
func (f *firefox) send(method, parameters string) (gjson.Result, error) {
	if f.socket == nil {
		return gjson.Result{}, net.ErrClosed
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := f.socket.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"id": 1, "method": %q, "params": %s}`, method, parameters)); err != nil {
		return gjson.Result{}, err
	}
	_, text, err := f.socket.Read(ctx)
	answer := gjson.ParseBytes(text)
	if err == nil && (answer.Get("type").Str != "success" || answer.Get("result.type").Str == "exception") {
		err = errors.New(answer.Raw)
	}
	return answer.Get("result"), err
}

func (f *firefox) must(method, format string, arguments ...any) gjson.Result {
	result, err := f.send(method, fmt.Sprintf(format, arguments...))
	require.NoError(f.t, err)
	return result
}

func (f *firefox) navigate(url string) {
	f.must("browsingContext.navigate", `{"context": %s, "url": %q, "wait": "none"}`, f.tab, url)
}

func (f *firefox) evaluate(expression string) (string, error) {
	result, err := f.send("script.evaluate", fmt.Sprintf(`{"target": {"context": %s}, "expression": %s, "awaitPromise": true}`, f.tab, gjson.AppendJSONString(nil, expression)))
	return result.Get("result.value").Str, err
}

func (f *firefox) typeKeys(keys string) {
	var actions []string
	for _, key := range strings.NewReplacer(tab, "\ue004", enter, "\ue006").Replace(keys) {
		actions = append(actions, fmt.Sprintf(`{"type": "keyDown", "value": %+q}, {"type": "keyUp", "value": %+[1]q}`, string(key)))
	}
	f.must("input.performActions", `{"context": %s, "actions": [{"type": "key", "id": "keyboard", "actions": [%s]}]}`, f.tab, strings.Join(actions, ", "))
}

func (f *firefox) resize(width, height int64) {
	f.must("browsingContext.setViewport", `{"context": %s, "viewport": {"width": %d, "height": %d}}`, f.tab, width, height)
}

func (f *firefox) screenshot() []byte {
	picture, err := base64.StdEncoding.DecodeString(f.must("browsingContext.captureScreenshot", `{"context": %s}`, f.tab).Get("data").Str)
	require.NoError(f.t, err)
	return picture
}
