package openclaw_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// gateway opens a copy of the sample as a running gateway has it, and runs statements on it.
func gateway(t *testing.T) (path string, exec func(string, ...any)) {
	t.Helper()
	dir := t.TempDir()
	path = filepath.Join(dir, "agent #1 100%.sqlite")
	if err := os.WriteFile(path, []byte(fixture(t, "sample-agent.sqlite")), 0o600); err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	exec = func(query string, args ...any) {
		t.Helper()
		if _, err := db.Exec(query, args...); err != nil {
			t.Fatal(err)
		}
	}
	exec(`PRAGMA journal_mode = WAL`)
	return path, exec
}

const appendPacked = `INSERT INTO transcript_events (session_id, seq, created_at, event_zstd, event_utf8_bytes, navigation_json)
	SELECT session_id, 1000, 0, ?, 1, navigation_json FROM transcript_events WHERE event_zstd IS NOT NULL LIMIT 1`

func readDatabase(t *testing.T, path string) reading {
	t.Helper()
	return collect(t, source.Options{}, func(o source.Options) source.Records { return openclaw.ReadDatabase(path, o) })
}

func TestARunIsTheSameFromEverySource(t *testing.T) {
	stored := readDatabase(t, filepath.Join(fixtures, "sample-agent.sqlite")).turns
	for _, name := range []string{"transcript.jsonl", "trajectory/events.jsonl"} {
		for _, got := range read(t, fixture(t, "multi-turn/"+name), events.ModeToolOnly) {
			i := slices.IndexFunc(stored, func(turn []events.Event) bool { return turn[0].Key() == got[0].Key() })
			if i < 0 || outline(got) != outline(stored[i]) {
				t.Errorf("%s: the database has no %v like %s", name, got[0].Key(), outline(got))
			}
		}
	}
}

func TestADatabaseOfAnOlderReleaseIsRead(t *testing.T) {
	path, exec := gateway(t)
	exec(`CREATE TABLE plain AS SELECT session_id, seq, event_json FROM transcript_events WHERE event_json IS NOT NULL;
		DROP TABLE transcript_events; DROP TABLE message_tool_run_outcomes; CREATE TABLE transcript_events AS SELECT * FROM plain`)
	if r := readDatabase(t, path); r.fault != nil || len(r.turns) != 6 {
		t.Errorf("got %d turns and %v", len(r.turns), r.fault)
	}
}

func TestAPostThatThePluginCancelledIsNotInferred(t *testing.T) {
	path, _ := gateway(t)
	const posted = "final inferred"
	first := readDatabase(t, path).turns[0]
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "turnkeeper-cancelled.txt"), []byte(first[0].Turn+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if after := outline(readDatabase(t, path).turns[0]); !strings.HasSuffix(outline(first), posted) || strings.HasSuffix(after, posted) {
		t.Errorf("%s became %s", outline(first), after)
	}
}

func TestALiveDatabaseShowsWhatIsCommittedAndHoldsUpNoWriter(t *testing.T) {
	path, exec := gateway(t)
	packer, _ := zstd.NewWriter(nil)
	row := `{"type":"message","message":{"role":"assistant","content":"hi","__openclaw":{"runId":"new"}}}`
	exec(appendPacked, packer.EncodeAll([]byte(row), nil))
	exec(`BEGIN IMMEDIATE`)
	exec(`DELETE FROM transcript_events`)

	var turns []string
	for r, err := range openclaw.ReadDatabase(path, source.Options{Warn: func(string) {}}) {
		if err != nil {
			t.Fatal(err)
		}
		if r.Event.Type != events.TurnStarted {
			continue
		}
		if turns = append(turns, r.Event.Turn); len(turns) == 1 {
			exec(`ROLLBACK`)
			exec(`DELETE FROM message_tool_run_outcomes`)
		}
	}
	if len(turns) != 7 || !slices.Contains(turns, "new") {
		t.Errorf("got %v", turns)
	}
}

func TestDatabaseFaultsSayWhatIsWrong(t *testing.T) {
	path, exec := gateway(t)
	exec(appendPacked, []byte("not zstd"))
	if err := readDatabase(t, path).fault; err == nil || !strings.Contains(err.Error(), "row 1000: decompress") {
		t.Errorf("a damaged row gives %v", err)
	}
	exec(`DROP TABLE transcript_events`)
	if err := readDatabase(t, path).fault; !errors.Is(err, source.ErrNotALog) {
		t.Errorf("another database gives %v", err)
	}
}
