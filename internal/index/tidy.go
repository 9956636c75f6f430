package index

import (
	"context"
	"database/sql"
	"errors"
	"os"
)

// idleJournal is the size past which the journal of an idle index is emptied.
const idleJournal = 256 << 10

// residue says what deleted turns may have left in the files. It is stored, so
// that a crash does not leave it there.
type residue int

const (
	noResidue residue = iota
	// freePages is what retention leaves. SQLite overwrites a deleted row, but its
	// page takes up room, and the journal has the page as it was.
	freePages
	// anyResidue also counts stray copies of rows that SQLite has moved between
	// pages. Only writing the whole file again removes those.
	anyResidue
)

var errBusy = errors.New("a long query is reading the index")

func (w *writer) leave(r residue) {
	if r > w.residue {
		w.residue = r
		w.exec("UPDATE settings SET residue = ?", int(r))
	}
}

// Tidy takes what is left of deleted turns out of the files, and gives back the
// room. Call it regularly; with nothing to do it costs nothing. Batches wait
// meanwhile, and queries do not.
func (x *Index) Tidy() error {
	x.writing.Lock()
	defer x.writing.Unlock()
	idle := !x.written
	x.written = false
	if x.residue == noResidue {
		if journal, err := os.Stat(x.path + "-wal"); idle && err == nil && journal.Size() > idleJournal {
			_ = x.emptyJournal() // Only room is at stake, and the next call tries again.
		}
		return nil
	}
	statement := "PRAGMA incremental_vacuum"
	if x.residue == anyResidue {
		statement = "VACUUM"
	}
	err := each(context.Background(), x.writer, statement, nil, func(*sql.Rows) error { return nil })
	if err == nil {
		x.residue = freePages
		err = x.emptyJournal()
	}
	if err == nil {
		_, err = x.writer.Exec("UPDATE settings SET residue = 0")
	}
	if err == nil {
		x.residue = noResidue
	}
	return x.check(err)
}

func (x *Index) emptyJournal() error {
	var busy, pages, copied int
	if err := x.writer.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &copied); err != nil || busy == 0 {
		return err
	}
	return errBusy
}
