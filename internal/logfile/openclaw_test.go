package logfile_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
)

func readOpenClaw(name string, o logfile.Options) (list []*events.Event, warnings string, fault error) {
	o.Warn = func(message string) { warnings += message }
	for r, err := range logfile.Read(filepath.Join("../../testdata/openclaw", name), o) {
		if fault = err; err == nil {
			list = append(list, r.Event)
		}
	}
	return list, warnings, fault
}

func TestAFlagIsNamedOnlyWhereItChangesAnOpenClawVerdict(t *testing.T) {
	toolOnly := logfile.Options{Mode: events.ModeToolOnly}
	for _, c := range []struct {
		name    string
		options logfile.Options
		flag    string
	}{
		{"plain-text-group/transcript.jsonl", logfile.Options{}, "--mode tool_only"},
		{"plain-text-group/transcript.jsonl", toolOnly, ""},
		{"plain-text-group/trajectory", logfile.Options{}, ""},
		{"progress-then-empty/transcript.jsonl", logfile.Options{}, ""},
		{"empty-no-tools/transcript.jsonl", toolOnly, "--chat group"},
	} {
		list, warnings, err := readOpenClaw(c.name, c.options)
		if err != nil {
			t.Fatal(err)
		}
		for _, told := range []string{warnings, list[0].Provenance().Caveat} {
			if !strings.Contains(told, c.flag) || c.flag == "" && told != "" {
				t.Errorf("%s with mode %q: told %q, want %q named", c.name, c.options.Mode, told, c.flag)
			}
		}
	}
}

func TestATrajectoryIsTheSameAsAFolderAndAsItsEvents(t *testing.T) {
	for _, name := range []string{"trajectory", "trajectory/events.jsonl"} {
		list, _, err := readOpenClaw("gateway-killed-after-progress/"+name, logfile.Options{})
		if err != nil || list[0].Chat != events.ChatGroup || list[len(list)-1].Type != events.Tick {
			t.Errorf("%s: got %d events and %v", name, len(list), err)
		}
	}
}

func TestAnUnknownOpenClawRoleIsNamedOnce(t *testing.T) {
	text, err := os.ReadFile("../../testdata/openclaw/multi-turn/transcript.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "transcript.jsonl")
	if err := os.WriteFile(path, bytes.ReplaceAll(text, []byte(`"role":"toolResult"`), []byte(`"role":"oracle"`)), 0o600); err != nil {
		t.Fatal(err)
	}
	var warnings string
	for _, err := range logfile.Read(path, logfile.Options{Warn: func(message string) { warnings += message }}) {
		if err != nil {
			t.Fatal(err)
		}
	}
	if strings.Count(warnings, `unknown role "oracle"`) != 1 {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestOpenClawsOtherFilesAreNotLogs(t *testing.T) {
	for _, name := range []string{
		"openclaw.config.json", "final-true/plugin-events.jsonl", "final-true/trajectory/manifest.json",
		"final-true/trajectory/metadata.json", "final-true/trajectory/session-branch.json",
	} {
		if _, _, err := readOpenClaw(name, logfile.Options{}); !errors.Is(err, logfile.ErrNotALog) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
