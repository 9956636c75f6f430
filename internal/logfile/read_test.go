package logfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
)

// readCodexText returns the events of a file, the warnings about it and its error.
func readCodexText(t *testing.T, text string, o Options) (list []*events.Event, warnings string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "codex.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	o.Warn = func(message string) { warnings += message }
	for r, err := range Read(path, o) {
		if err != nil {
			return list, warnings, err
		}
		list = append(list, r.Event)
	}
	return list, warnings, nil
}

func codexPlainText(t *testing.T, folder string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "testdata", folder, "plain-text.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCodexExecOutputPointsToTheRollout(t *testing.T) {
	_, _, err := readCodexText(t, `{"type":"thread.started","thread_id":"01a2"}`+"\n"+`{"type":"turn.started"}`+"\n", Options{})
	if !errors.Is(err, codexprojector.ErrExecOutput) {
		t.Errorf("the error is %v", err)
	}
}

func TestCodexClosingTextIsPostedOnlyIfVisibleAndAutomatic(t *testing.T) {
	for _, folder := range []string{"codex-traces", "codex-rollouts"} {
		text := codexPlainText(t, folder)
		for _, c := range []struct {
			text string
			mode events.Mode
			last events.Type
		}{
			{text, "", events.SendFinished},
			{text, events.ModeToolOnly, events.AttemptEnded},
			{strings.ReplaceAll(text, "The answer is 42.", "NO_REPLY"), "", events.AttemptEnded},
		} {
			list, _, err := readCodexText(t, c.text, Options{Mode: c.mode})
			if err != nil {
				t.Fatal(err)
			}
			if last := list[len(list)-1]; last.Type != c.last || list[0].Mode != c.mode {
				t.Errorf("%s in mode %q starts as %q and ends with %s, want %s", folder, c.mode, list[0].Mode, last.Type, c.last)
			}
		}
	}
}

func TestADamagedCodexFileShowsWhatCameBefore(t *testing.T) {
	for _, folder := range []string{"codex-traces", "codex-rollouts"} {
		text := codexPlainText(t, folder)
		cut := text[:len(text)-20]
		list, warnings, err := readCodexText(t, cut, Options{})
		if err != nil || !strings.Contains(warnings, "cut off") || list[len(list)-1].Type != events.ResponseEnded {
			t.Errorf("%s, cut off, gives %d events, the warnings %q and %v", folder, len(list), warnings, err)
		}
		lines := strings.SplitAfter(text, "\n")
		if list, warnings, err := readCodexText(t, lines[0]+"{oops}\n"+text[len(lines[0]):], Options{}); err != nil || len(list) == 0 || !strings.Contains(warnings, "line 2: not valid JSON") {
			t.Errorf("%s, with a broken line, gives %v", folder, err)
		}
		if _, warnings, err := readCodexText(t, lines[0], Options{}); err != nil || !strings.Contains(warnings, "no Codex turn") {
			t.Errorf("%s, with no turn, gives the warnings %q and %v", folder, warnings, err)
		}
	}
}
