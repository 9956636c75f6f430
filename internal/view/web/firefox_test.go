//go:build browser

package web_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

// firefox drives Firefox over WebDriver BiDi, which it speaks with no driver program.
type firefox struct {
	socket  *websocket.Conn
	context string

	mu      sync.Mutex
	waiting map[int]chan bidiMessage
	lastID  int
	answer  func() string
}

type bidiMessage struct {
	ID                    int
	Type, Method, Message string
	Result, Params        json.RawMessage
}

// offline turns off what a new profile would fetch by itself.
const offline = `user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.dns.disabled", true);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
`

func startFirefox(t testing.TB) browser {
	const origin = "http://localhost"
	profile := t.TempDir()
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(offline), 0o600); err != nil {
		t.Fatal(err)
	}
	child := proctest.Run(t, []string{"HOME=" + t.TempDir(), "TZ=" + viewerZone, "MOZ_DISABLE_NONLOCAL_CONNECTIONS=1"},
		findProgram(t, "firefox-esr", "firefox"),
		"--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "--remote-allow-origins", origin)
	f := &firefox{waiting: map[int]chan bidiMessage{}}
	proctest.Eventually(t, func() (err error) {
		address := regexp.MustCompile(`ws://127\.0\.0\.1:\d+`).FindString(child.Output())
		if address == "" {
			return errors.New("Firefox is not listening: " + child.Output())
		}
		f.socket, err = websocket.Dial(address+"/session", "", origin)
		return err
	})
	go f.read()
	t.Cleanup(func() {
		_ = f.call("browser.close", map[string]any{}, nil) // It may close before it answers.
		child.Wait()
		_ = f.socket.Close()
	})

	var tree struct{ Contexts []struct{ Context string } }
	err := errors.Join(
		f.call("session.new", map[string]any{"capabilities": map[string]any{}}, nil),
		f.call("browsingContext.getTree", map[string]any{}, &tree))
	if err != nil {
		t.Fatal(err)
	}
	f.context = tree.Contexts[0].Context
	return f
}

func (f *firefox) read() {
	for {
		var m bidiMessage
		if websocket.JSON.Receive(f.socket, &m) != nil {
			return
		}
		f.mu.Lock()
		if m.Method == "network.authRequired" {
			go f.signIn(m.Params, f.answer)
		} else if caller := f.waiting[m.ID]; caller != nil {
			caller <- m
		}
		f.mu.Unlock()
	}
}

func (f *firefox) call(method string, params, result any) error {
	reply := make(chan bidiMessage, 1)
	f.mu.Lock()
	f.lastID++
	f.waiting[f.lastID] = reply
	err := websocket.JSON.Send(f.socket, map[string]any{"id": f.lastID, "method": method, "params": params})
	f.mu.Unlock()
	if err != nil {
		return err
	}
	select {
	case m := <-reply:
		if m.Type == "error" {
			return fmt.Errorf("%s: %s", method, m.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-time.After(proctest.Patience):
		return errors.New(method + ": Firefox does not answer")
	}
}

func (f *firefox) navigate(address string) error {
	return f.call("browsingContext.navigate", map[string]any{"context": f.context, "url": address, "wait": "complete"}, nil)
}

func (f *firefox) stringify(expression string) (string, error) {
	var outcome struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", map[string]any{"expression": expression, "target": map[string]any{"context": f.context}, "awaitPromise": true}, &outcome)
	if outcome.ExceptionDetails != nil {
		err = errors.New(outcome.ExceptionDetails.Text)
	}
	return outcome.Result.Value, err
}

func (f *firefox) onPrompt(answer func() string) error {
	f.mu.Lock()
	f.answer = answer
	f.mu.Unlock()
	return errors.Join(
		f.call("session.subscribe", map[string]any{"events": []string{"network.authRequired"}}, nil),
		f.call("network.addIntercept", map[string]any{"phases": []string{"authRequired"}}, nil))
}

func (f *firefox) signIn(params json.RawMessage, answer func() string) {
	var prompt struct{ Request struct{ Request string } }
	_ = json.Unmarshal(params, &prompt) // A prompt that is not answered fails the test.
	reply := map[string]any{"request": prompt.Request.Request, "action": "cancel"}
	if password := answer(); password != "" {
		reply["action"] = "provideCredentials"
		reply["credentials"] = map[string]any{"type": "password", "username": "anyone", "password": password}
	}
	_ = f.call("network.continueWithAuth", reply, nil)
}
