package index

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

func files(dir string) (all []byte) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		all = append(all, must(os.ReadFile(path))...)
	}
	return all
}

func TestDeletedTurnsLeaveTheFiles(t *testing.T) {
	dir := t.TempDir()
	x := openIndex(t, dir)
	added, deleted := &Batch{Checkpoint: Checkpoint{Seq: 1}}, &Batch{Checkpoint: Checkpoint{Seq: 2}, Forget: true}
	for n := range 2000 {
		v := events.Turn{Session: fmt.Sprint("secret-", n%7), Turn: fmt.Sprint(n), Labels: map[string]string{"user": "secret"}}
		if n%10 == 0 {
			v.Session, v.Labels = "kept", nil
		} else {
			deleted.Tombstones = append(deleted.Tombstones, store.Tombstone{Range: store.Range{From: 1, To: 1}, Digest: store.Digest(v.Key())})
		}
		added.Rows = append(added.Rows, Row{Ref{ID: NewID(0, 1, n), Key: v.Key()}, v})
	}
	write(t, x, added)
	before := len(files(dir))
	write(t, x, deleted)
	x.filling.Wait()
	if err := x.Tidy(); err != nil {
		t.Fatal(err)
	}
	if after := files(dir); bytes.Contains(after, []byte("secret")) || len(after) > before/2 {
		t.Errorf("the files went from %d bytes to %d, and hold %d secrets", before, len(after), bytes.Count(after, []byte("secret")))
	}
	wantSame(t, "the rest", must(x.Counts(t.Context(), events.CountsQuery{})).Turns, 200)
}

func TestOnlyPendingDecisionsKeepTheirTexts(t *testing.T) {
	x := openIndex(t, t.TempDir())
	v := events.Turn{Session: "s", Turn: "t"}
	for n, pending := range []bool{false, true} {
		v.Decisions = append(v.Decisions, events.Decision{
			Session: "s", Turn: "t", Number: n + 1, ID: events.DecisionID(v.Key(), 1), Pending: pending, Text: "a text",
		})
	}
	if err := x.Put(t.Context(), []events.Turn{v}); err != nil {
		t.Fatal(err)
	}
	got, whole, err := must(x.Find(v.Key())).View()
	if v.Decisions[0].Text = ""; whole || err != nil {
		t.Fatalf("got whole %v, and %v", whole, err)
	}
	wantSame(t, "the view", got, v)
}

// The work of a page is counted in the plan, since a clock would be noise.
func TestPageOfASessionNeedsNoSort(t *testing.T) {
	x := openIndex(t, t.TempDir())
	s := must(x.selection(t.Context(), nil, events.Filter{Session: "s"}))
	from, args := s.between(s.since, s.until)
	var plan []string
	err := each(t.Context(), x.queries, "EXPLAIN QUERY PLAN SELECT id "+from+" ORDER BY started DESC, id DESC LIMIT 50", args, func(rows *sql.Rows) error {
		var step string
		err := rows.Scan(new(int), new(int), new(int), &step)
		plan = append(plan, step)
		return err
	})
	if all := strings.Join(plan, "; "); err != nil || strings.Contains(all, "B-TREE") || !strings.Contains(all, "COVERING INDEX by_session") {
		t.Fatalf("the plan is %q: %v", all, err)
	}
}

func TestLabelKeysMakeNoClasses(t *testing.T) {
	x := openIndex(t, t.TempDir())
	var turns []events.Turn
	for n := range 500 {
		turns = append(turns, events.Turn{Session: "s", Turn: fmt.Sprint(n), Labels: map[string]string{fmt.Sprint("key-", n): "v"}})
	}
	if err := x.Put(t.Context(), turns); err != nil {
		t.Fatal(err)
	}
	wantSame(t, "classes", len(x.classes.all()), 1)
	wantSame(t, "a bare key", must(x.Counts(t.Context(), events.CountsQuery{Filter: events.Filter{Label: []string{"key-7"}}})).Turns, 1)
}
