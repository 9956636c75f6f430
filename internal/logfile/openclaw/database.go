package openclaw

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
)

// DatabaseHeader is how every SQLite file begins.
const DatabaseHeader = "SQLite format 3\x00"

// ErrOtherDatabase means that a SQLite file holds no transcripts.
var ErrOtherDatabase = errors.New("this SQLite file is not an OpenClaw agent's: look for agents/NAME/agent/openclaw-agent.sqlite in the state folder")

// ReadDatabase yields the runs in an agent's SQLite file, oldest session first.
// It never writes, and it holds a snapshot only while it reads one session, so
// a running gateway is not held up.
func ReadDatabase(path string) iter.Seq2[*Run, error] {
	return func(yield func(*Run, error) bool) {
		if err := readDatabase(path, yield); err != nil {
			yield(nil, err)
		}
	}
}

func readDatabase(path string, yield func(*Run, error) bool) error {
	db, err := openDatabase(path, "")
	if coded, ok := errors.AsType[*sqlite.Error](err); ok && isAtRest(path, coded) {
		db, err = openDatabase(path, "&immutable=1")
	}
	if err != nil {
		return err
	}
	defer db.close()

	var names [][2]string
	err = each(db.pool, `SELECT session_id, session_key FROM session_windows ORDER BY created_at, rowid`, nil, func(rows *sql.Rows) error {
		names = append(names, [2]string{})
		name := &names[len(names)-1]
		return rows.Scan(&name[0], &name[1])
	})
	if err != nil {
		return fmt.Errorf("list sessions: %w", err)
	}
	for _, name := range names {
		s := newSession(name[0], name[1])
		if err := db.readSession(s); err != nil {
			return fmt.Errorf("read session %q: %w", s.id, err)
		}
		if !s.finish(yield) {
			break
		}
	}
	return nil
}

// isAtRest reports whether opening failed only because SQLite may not create
// its side files, as in a read-only backup. With no write-ahead log, no gateway
// has the file open.
func isAtRest(path string, failure *sqlite.Error) bool {
	_, err := os.Stat(path + "-wal")
	code := failure.Code() & 0xff
	return errors.Is(err, os.ErrNotExist) && (code == sqlite3.SQLITE_CANTOPEN || code == sqlite3.SQLITE_READONLY)
}

type database struct {
	pool       *sql.DB
	zstd       *zstd.Decoder
	hasRuntime bool
}

func openDatabase(path, options string) (*database, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"),
		RawQuery: "mode=ro&_pragma=busy_timeout(10000)" + options,
	}
	db := &database{}
	if db.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(jsonl.MaxValueBytes)); err != nil {
		return nil, err
	}
	if db.pool, err = sql.Open("sqlite", uri.String()); err != nil {
		return nil, err
	}
	var required int
	err = db.pool.QueryRow(`SELECT
		count(*) FILTER (WHERE name IN ('session_windows', 'transcript_events')),
		count(*) FILTER (WHERE name = 'trajectory_runtime_events')
		FROM sqlite_master`).Scan(&required, &db.hasRuntime)
	if err == nil && required < 2 {
		err = ErrOtherDatabase
	}
	if err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (db *database) close() {
	db.zstd.Close()
	_ = db.pool.Close() // Nothing was written.
}

func (db *database) readSession(s *session) error {
	tx, err := db.pool.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	add := func(rows *sql.Rows) error {
		var seq int64
		var plain, packed sql.RawBytes
		if err := rows.Scan(&seq, &plain, &packed); err != nil {
			return err
		}
		if err := db.addRow(s, plain, packed); err != nil {
			return fmt.Errorf("row %d: %w", seq, err)
		}
		return nil
	}
	id := []any{s.id}
	err = each(tx, `SELECT seq, event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq`, id, add)
	if err != nil || !db.hasRuntime {
		return err
	}
	// Most of this table is copies of the prompt, which need not be decoded.
	return each(tx, `SELECT seq, event_json, NULL FROM trajectory_runtime_events WHERE session_id = ?
		AND (instr(event_json, '"trace.metadata"') OR instr(event_json, '"session.ended"')) ORDER BY seq`, id, add)
}

func (db *database) addRow(s *session, plain, packed []byte) (err error) {
	if plain == nil {
		if plain, err = db.zstd.DecodeAll(packed, nil); err != nil {
			return fmt.Errorf("decompress: %w", err)
		}
	}
	var l line
	if err := decode(plain, &l); err != nil {
		return err
	}
	return s.add(&l)
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

func each(q querier, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := q.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
