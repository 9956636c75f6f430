package openclaw

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// cancelledName is the file, beside the database, in which our plugin lists the
// runs whose post it cancelled. OpenClaw's own rows do not show that.
const cancelledName = "turnkeeper-cancelled.txt"

var errOtherDatabase = fmt.Errorf("%w; this SQLite file is not an OpenClaw agent's: look for agents/NAME/agent/%s in the state folder",
	source.ErrNotALog, DatabaseName)

func readDatabase(path string, out *output) error {
	db, err := openDatabase(path, "")
	if coded, ok := errors.AsType[*sqlite.Error](err); ok && isAtRest(path, coded) {
		db, err = openDatabase(path, "&immutable=1")
	}
	if err != nil {
		return err
	}
	defer db.close()
	if err := db.readRunLists(path); err != nil {
		return err
	}
	if err := db.warnOfArchives(out); err != nil {
		return err
	}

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
		s := newSession(name[0], name[1], out)
		s.listed = db.listed
		if err := db.readSession(s); err != nil {
			return fmt.Errorf("read session %q: %w", s.id, err)
		}
		if err := s.finish(); err != nil {
			return err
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
	pool *sql.DB
	zstd *zstd.Decoder
	// has holds the tables, and the columns of transcript_events. Older releases have fewer.
	has    map[string]bool
	listed runLists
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
	db := &database{has: map[string]bool{}}
	if db.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(jsonl.MaxValueBytes)); err != nil {
		return nil, err
	}
	if db.pool, err = sql.Open("sqlite", uri.String()); err != nil {
		return nil, err
	}
	err = gather(db.pool, `SELECT name FROM sqlite_master UNION ALL SELECT name FROM pragma_table_info('transcript_events')`, db.has)
	if err == nil && (!db.has["session_windows"] || !db.has["transcript_events"]) {
		err = errOtherDatabase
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

// runLists hold the ids of the runs that are named outside their session.
type runLists struct {
	toolOnly, cancelled map[string]bool
	// complete is true if toolOnly has never been pruned.
	complete bool
}

func (db *database) readRunLists(path string) error {
	db.listed = runLists{toolOnly: map[string]bool{}, cancelled: map[string]bool{}}
	cancelled, err := os.ReadFile(filepath.Join(filepath.Dir(path), cancelledName))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for run := range strings.Lines(string(cancelled)) {
		db.listed.cancelled[strings.TrimSpace(run)] = true
	}
	if !db.has["message_tool_run_outcomes"] {
		return nil
	}
	err = db.pool.QueryRow(`SELECT coalesce(min(id), 1) = 1 FROM message_tool_run_outcomes`).Scan(&db.listed.complete)
	if err != nil {
		return fmt.Errorf("read run outcomes: %w", err)
	}
	return gather(db.pool, `SELECT run_id FROM message_tool_run_outcomes`, db.listed.toolOnly)
}

func (db *database) warnOfArchives(out *output) error {
	var total int
	for _, table := range []string{"session_transcript_archives", "session_transcript_cold_archives"} {
		if !db.has[table] {
			continue
		}
		var n int
		if err := db.pool.QueryRow(`SELECT count(*) FROM ` + table).Scan(&n); err != nil {
			return fmt.Errorf("count archived sessions: %w", err)
		}
		total += n
	}
	if total > 0 {
		out.Warn(fmt.Sprintf("archived sessions are not read from the database, and it has %d; audit the agent's folder for those kept as files", total))
	}
	return nil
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
	if db.has["trajectory_runtime_events"] {
		// Most of this table is copies of the prompt, which need not be decoded. It is
		// read first because a turn is put out as soon as its rows have been.
		err = each(tx, `SELECT seq, event_json, NULL FROM trajectory_runtime_events WHERE session_id = ?
			AND (instr(substr(event_json, 1, 1024), '"session.') OR instr(substr(event_json, 1, 1024), '"trace.metadata"')) ORDER BY seq`, id, add)
		if err != nil {
			return err
		}
	}
	packed := "NULL"
	if db.has["event_zstd"] {
		packed = "event_zstd"
	}
	return each(tx, `SELECT seq, event_json, `+packed+` FROM transcript_events WHERE session_id = ? ORDER BY seq`, id, add)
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

// gather adds the values of a one-column query to a set.
func gather(q querier, query string, set map[string]bool) error {
	return each(q, query, nil, func(rows *sql.Rows) error {
		var value string
		err := rows.Scan(&value)
		set[value] = true
		return err
	})
}
