package openclaw_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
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

func TestARunIsTheSameFromEverySource(t *testing.T) {
	stored := collect(t, openclaw.ReadDatabase(filepath.Join(fixtures, "sample-agent.sqlite")))
	for _, name := range []string{"transcript.jsonl", "trajectory/events.jsonl"} {
		for _, run := range collect(t, read(fixture(t, "multi-turn/"+name), time.Time{})) {
			i := slices.IndexFunc(stored, func(r *openclaw.Run) bool { return r.Key == run.Key })
			if i < 0 {
				t.Fatalf("%s: the database has no %v", name, run.Key)
			}
			got, want := translate(t, run, events.ModeToolOnly), translate(t, stored[i], events.ModeToolOnly)
			if outline(got) != outline(want) {
				t.Errorf("%s: got %s\nwant %s", name, outline(got), outline(want))
			}
		}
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
	for run, err := range openclaw.ReadDatabase(path) {
		if err != nil {
			t.Fatal(err)
		}
		if turns = append(turns, run.Key.Turn); len(turns) == 1 {
			exec(`ROLLBACK`)
			exec(`DELETE FROM message_tool_run_outcomes`)
		}
	}
	if len(turns) != 7 || !slices.Contains(turns, "new") {
		t.Errorf("got %v", turns)
	}
}

func TestDatabaseFaultsSayWhatIsWrong(t *testing.T) {
	last := func(path string) (fault error) {
		for _, fault = range openclaw.ReadDatabase(path) {
			continue
		}
		return fault
	}
	path, exec := gateway(t)
	exec(appendPacked, []byte("not zstd"))
	if err := last(path); err == nil || !strings.Contains(err.Error(), "row 1000: decompress") {
		t.Errorf("a damaged row gives %v", err)
	}
	exec(`DROP TABLE transcript_events`)
	if err := last(path); !errors.Is(err, openclaw.ErrOtherDatabase) {
		t.Errorf("another database gives %v", err)
	}
}
