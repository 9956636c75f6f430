package index

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

// Checkpoint says how much of a partition the index holds.
type Checkpoint struct {
	// Log identifies the log, and Sum is the checksum of its commit Seq.
	Log string
	Seq uint64
	Sum uint32
	// Floor is the oldest commit kept. Turns that began before it are deleted.
	Floor uint64
	// Witnessed is how far the index of an earlier release had got. It stands until
	// the first batch, so that an upgrade does not hide a log that was cut.
	Witnessed uint64
}

// Batch brings one partition up to a checkpoint.
type Batch struct {
	Partition int
	Checkpoint
	// Rows holds every turn that changed since the checkpoint before.
	Rows []Row
	// Tombstones names the turns that were deleted since then. If Forget is true,
	// [Index.Tidy] leaves no trace of them, whatever that costs.
	Tombstones []store.Tombstone
	Forget     bool
}

// Checkpoint returns a partition's checkpoint, which is zero before its first batch.
func (x *Index) Checkpoint(partition int) (Checkpoint, error) {
	c, err := checkpoint(x.lookups, partition)
	return c, x.check(err)
}

func checkpoint(q querier, partition int) (c Checkpoint, err error) {
	err = each(context.Background(), q, "SELECT log, seq, sum, floor, witnessed FROM checkpoints WHERE partition = ?", []any{partition},
		func(rows *sql.Rows) error { return rows.Scan(&c.Log, &c.Seq, &c.Sum, &c.Floor, &c.Witnessed) })
	return c, err
}

// Write stores a batch, whole or not at all.
func (x *Index) Write(b *Batch) error {
	return x.write(func(w *writer) error {
		before, err := checkpoint(w.tx, b.Partition)
		if err != nil {
			return err
		}
		if b.Floor > before.Floor {
			w.remove(NewID(b.Partition, 0, 0), NewID(b.Partition, b.Floor, 0)-1)
		}
		for _, t := range b.Tombstones {
			w.removeWhere("INDEXED BY by_key WHERE digest = ? AND id BETWEEN ? AND ?",
				int64(t.Digest), int64(NewID(b.Partition, t.From, 0)), int64(NewID(b.Partition, t.To+1, 0)-1))
		}
		switch {
		case b.Forget:
			w.leave(anyResidue)
		case len(b.Tombstones) > 0 || b.Floor > max(before.Floor, 1):
			w.leave(freePages)
		}
		for i := range b.Rows {
			if id := b.Rows[i].ID; id.First() <= before.Seq {
				w.remove(id, id)
			}
			w.insert(&b.Rows[i])
		}
		w.exec("REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, 0)", b.Partition, b.Log, b.Seq, b.Sum, b.Floor)
		return nil
	})
}

// Put adds turns that no log stands behind, so that files can be queried.
func (x *Index) Put(_ context.Context, turns []events.Turn) error {
	return x.write(func(w *writer) error {
		var id ID
		if err := w.tx.QueryRow("SELECT coalesce(max(id), 0) FROM turns").Scan(&id); err != nil {
			return err
		}
		for i := range turns {
			id++
			w.insert(&Row{Ref{ID: id, Key: turns[i].Key()}, turns[i]})
		}
		return nil
	})
}

// Reset forgets a partition, so that it is indexed again from its start.
func (x *Index) Reset(partition int) error {
	return x.write(func(w *writer) error {
		w.remove(NewID(partition, 0, 0), NewID(partition, 1<<seqBits-1, 0))
		w.exec("DELETE FROM checkpoints WHERE partition = ?", partition)
		return nil
	})
}

// Log returns the id of the log whose commits the index has seen, if any.
func (x *Index) Log() (id string, err error) {
	err = each(context.Background(), x.lookups, "SELECT log FROM checkpoints WHERE seq > 0 OR witnessed > 0 LIMIT 1", nil,
		func(rows *sql.Rows) error { return rows.Scan(&id) })
	return id, x.check(err)
}

// Clear forgets every partition.
func (x *Index) Clear() error {
	return x.write(func(w *writer) error {
		w.leave(freePages)
		_, err := w.tx.Exec("DELETE FROM turns; DELETE FROM labels; DELETE FROM tallies; DELETE FROM checkpoints")
		return err
	})
}

// readWitnesses returns what the index of another release had seen, if it can be read.
func readWitnesses(path string) map[int]Checkpoint {
	db, err := openFile(path, "query_only(1)")
	if err != nil {
		return nil
	}
	defer db.Close()
	witnesses := map[int]Checkpoint{}
	err = each(context.Background(), db, "SELECT partition, log, seq FROM checkpoints", nil, func(rows *sql.Rows) error {
		var (
			partition int
			c         Checkpoint
		)
		err := rows.Scan(&partition, &c.Log, &c.Witnessed)
		witnesses[partition] = c
		return err
	})
	if err != nil {
		return nil
	}
	return witnesses
}

func (x *Index) keepWitnesses(witnesses map[int]Checkpoint) error {
	return x.write(func(w *writer) error {
		for partition, c := range witnesses {
			w.exec("REPLACE INTO checkpoints VALUES (?, ?, 0, 0, 0, ?)", partition, c.Log, c.Witnessed)
		}
		return nil
	})
}

// writer is one transaction. After an error it does nothing more.
type writer struct {
	tx         *sql.Tx
	classes    *classes
	seen       *seen
	views      *viewCodec
	residue    residue
	statements map[string]*sql.Stmt
	// tallies gathers the changes to counts, so that each is written once.
	tallies       map[tally]int
	commits, view []byte
	err           error
}

func (x *Index) write(change func(*writer) error) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	tx, err := x.writer.Begin()
	if err != nil {
		return x.check(err)
	}
	w := &writer{tx: tx, classes: &x.classes, seen: x.seen, views: x.views, residue: x.residue, statements: map[string]*sql.Stmt{}, tallies: map[tally]int{}}
	err = change(w)
	w.saveTallies()
	for i := x.classes.saved; i < len(x.classes.specs); i++ {
		w.exec("REPLACE INTO classes VALUES (?, ?)", i+1, x.classes.specs[i])
	}
	if err = errors.Join(err, w.err); err != nil {
		_ = tx.Rollback() // SQLite has rolled back by itself after some errors.
		return x.check(err)
	}
	if err := tx.Commit(); err != nil {
		return x.check(err)
	}
	x.classes.saved, x.residue, x.written = len(x.classes.specs), w.residue, true
	return nil
}

func (w *writer) prepare(query string) *sql.Stmt {
	if w.err == nil && w.statements[query] == nil {
		w.statements[query], w.err = w.tx.Prepare(query)
	}
	return w.statements[query]
}

func (w *writer) exec(query string, args ...any) {
	if s := w.prepare(query); w.err == nil {
		_, w.err = s.Exec(args...)
	}
}

func (w *writer) insert(r *Row) {
	digest := store.Digest(r.Key)
	w.seen.add(digest)
	class, started := 0, r.View.Started.UnixMicro()
	w.commits, w.view = appendCommits(w.commits[:0], r.Commits), w.view[:0]
	if !r.Damaged && w.err == nil {
		if class, w.err = w.classes.id(&r.View); w.err == nil {
			w.view, w.err = w.views.pack(w.view, r.Key, r.View)
		}
		w.count(class, started, 1)
		for pair := range labelRows(r.View.Labels) {
			w.exec("INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?)", pair, class, started, int64(r.ID))
		}
	}
	pending := slices.ContainsFunc(r.View.Decisions, func(d events.Decision) bool { return d.Pending })
	w.exec("INSERT OR FAIL INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", int64(r.ID), int64(digest), r.Key.Session, r.Key.Turn,
		class, started, r.Written.UnixMicro(), r.Live, pending, r.View.SearchText(), int64(rowSum(w.commits, w.view)), w.commits, w.view)
}

// labelRows yields each text that a filter can find some labels by.
func labelRows(labels map[string]string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key, value := range labels {
			if !yield(key+"="+value) || !strings.Contains(key, "=") && !yield(key) {
				return
			}
		}
	}
}

// remove deletes the turns from one ID to another.
func (w *writer) remove(from, to ID) {
	w.removeWhere("WHERE id BETWEEN ? AND ?", int64(from), int64(to))
}

// removeWhere deletes turns with their labels and counts.
func (w *writer) removeWhere(where string, args ...any) {
	s := w.prepare("SELECT id, class, started, view FROM turns " + where + " AND class != 0")
	if w.err != nil {
		return
	}
	rows, err := s.Query(args...)
	err = visitRows(rows, err, func(rows *sql.Rows) error {
		var (
			id, started int64
			class       int
			view        sql.RawBytes
		)
		if err := rows.Scan(&id, &class, &started, &view); err != nil {
			return err
		}
		labels, err := w.views.labels(view)
		if err != nil {
			return err
		}
		w.count(class, started, -1)
		for pair := range labelRows(labels) {
			w.exec("DELETE FROM labels WHERE pair = ? AND class = ? AND started = ? AND id = ?", pair, class, started, id)
		}
		return nil
	})
	w.err = errors.Join(w.err, err)
	w.exec("DELETE FROM turns "+where, args...)
}
