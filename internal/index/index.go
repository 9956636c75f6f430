// Package index is the SQLite projection of the log that answers queries and
// says where a turn's commits are. It holds nothing that the log does not, so
// a file that is missing or unusable is replaced by an empty one.
package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// File is the name of the index within its folder.
const File = "index.db"

// schemaVersion changes with the schema or with what a view holds. A file of
// another version is rebuilt.
const schemaVersion = 3

// Times are microseconds since 1970. A turn's class stands for all its fields
// that have few values, so one index serves every combination of them. A
// damaged turn has class 0, which no query asks for. A label has two rows: one
// for key=value, and one for its bare key.
const schema = `
CREATE TABLE settings (dictionary BLOB, sum INTEGER, residue INTEGER);
CREATE TABLE checkpoints (partition INTEGER PRIMARY KEY, log TEXT, seq INTEGER, sum INTEGER, floor INTEGER, witnessed INTEGER);
CREATE TABLE classes (id INTEGER PRIMARY KEY, spec BLOB);
CREATE TABLE turns (
	id INTEGER PRIMARY KEY, digest INTEGER, session TEXT, turn TEXT, class INTEGER, started INTEGER,
	written INTEGER, live INTEGER, pending INTEGER, search TEXT, sum INTEGER, commits BLOB, view BLOB);
CREATE INDEX by_key ON turns (digest);
CREATE INDEX by_session ON turns (session, started, id, class);
CREATE INDEX by_class ON turns (class, started);
CREATE INDEX by_age ON turns (written) WHERE NOT live;
CREATE INDEX if_live ON turns (id) WHERE live;
CREATE INDEX if_pending ON turns (id, class, session) WHERE pending;
CREATE TABLE labels (pair TEXT, class INTEGER, started INTEGER, id INTEGER, PRIMARY KEY (pair, class, started, id)) WITHOUT ROWID;
CREATE TABLE tallies (span INTEGER, started INTEGER, class INTEGER, n INTEGER, PRIMARY KEY (span, started, class)) WITHOUT ROWID;`

// ErrCorrupt means that the file is damaged. The next [Open] replaces it.
var ErrCorrupt = errors.New("the index is corrupt; restart the service, which rebuilds it from the log")

// Index is safe for concurrent use.
type Index struct {
	// Replaced says why Open had to discard the file it found, if it did.
	Replaced error

	path    string
	corrupt atomic.Bool
	classes classes
	views   *viewCodec

	seen        *seen
	stopFilling context.CancelFunc
	filling     sync.WaitGroup

	// Lookups have connections of their own, so that a slow query never holds up a commit.
	writer, lookups, queries *sql.DB
	find                     *sql.Stmt

	writing sync.Mutex
	// These are guarded by writing. See [Index.Tidy].
	residue residue
	written bool
}

// Open opens or makes the index in dir.
func Open(dir string) (*Index, error) {
	path := filepath.Join(dir, File)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the index folder: %w", err)
	}
	x, err := open(path)
	if errors.Is(err, ErrCorrupt) || errors.Is(err, errSchema) {
		unusable := err
		var witnesses map[int]Checkpoint
		if errors.Is(err, errSchema) {
			witnesses = readWitnesses(path)
		}
		for _, suffix := range []string{"-wal", "-shm", "", corruptSuffix} {
			if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("discard the index: %w", err)
			}
		}
		if x, err = open(path); err == nil {
			x.Replaced, err = unusable, x.keepWitnesses(witnesses)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return x, nil
}

// corruptSuffix names the note that one run leaves for the next.
const corruptSuffix = ".corrupt"

var errSchema = errors.New("the index is of another release")

func open(path string) (*Index, error) {
	if _, err := os.Stat(path + corruptSuffix); err == nil {
		return nil, ErrCorrupt
	}
	// SQLite would make the file readable by all. Its side files copy this mode.
	if f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		if err := f.Close(); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	x := &Index{path: path, seen: new(seen), stopFilling: cancel}
	if err := x.connect(); err != nil {
		// The statements are valid, so a plain error means that the schema is altered.
		return nil, errors.Join(x.check(corruptIf(err, sqlitelib.SQLITE_ERROR)), x.Close())
	}
	// Of its errors only damage matters, and check keeps that.
	x.filling.Go(func() { _ = x.check(x.seen.fill(ctx, x.queries)) })
	return x, nil
}

func (x *Index) connect() (err error) {
	// A power cut may lose the last batches, which the log then supplies again.
	x.writer, err = x.pool(1, "auto_vacuum(incremental)", "journal_mode(wal)", "synchronous(normal)", "cache_size(-8192)",
		"wal_autocheckpoint(8192)", "journal_size_limit(67108864)", "secure_delete(on)", "busy_timeout(250)")
	if err != nil {
		return err
	}
	var version int
	switch err := x.writer.QueryRow("PRAGMA user_version").Scan(&version); {
	case err != nil:
		return err
	case version == 0:
		if err := x.create(); err != nil {
			return err
		}
	case version != schemaVersion:
		return errSchema
	}
	if err := x.loadSettings(); err != nil {
		return err
	}
	if x.lookups, err = x.pool(2, "query_only(1)", "busy_timeout(5000)"); err != nil {
		return err
	}
	if x.queries, err = x.pool(4, "query_only(1)", "temp_store(memory)", "busy_timeout(5000)"); err != nil {
		return err
	}
	if x.find, err = x.lookups.Prepare("SELECT " + rowColumns + " FROM turns INDEXED BY by_key WHERE digest = ? AND session = ? AND turn = ?"); err != nil {
		return err
	}
	return x.classes.load(x.writer)
}

func (x *Index) create() error {
	dictionary := newDictionary()
	tx, err := x.writer.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After the commit it does nothing.
	if _, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", schema, schemaVersion)); err != nil {
		return err
	}
	if _, err := tx.Exec("INSERT INTO settings VALUES (?, ?, 0)", dictionary, crc32.ChecksumIEEE(dictionary)); err != nil {
		return err
	}
	return tx.Commit()
}

func (x *Index) loadSettings() (err error) {
	var (
		dictionary []byte
		sum        uint32
	)
	err = x.writer.QueryRow("SELECT dictionary, sum, residue FROM settings").Scan(&dictionary, &sum, &x.residue)
	if errors.Is(err, sql.ErrNoRows) || err == nil && sum != crc32.ChecksumIEEE(dictionary) {
		return ErrCorrupt
	}
	if err == nil {
		x.views, err = newViewCodec(dictionary)
	}
	return err
}

func openFile(path string, pragmas ...string) (*sql.DB, error) {
	options := url.Values{"mode": {"rw"}, "_pragma": pragmas}
	return sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+options.Encode())
}

// pool opens all its connections at once and keeps them, so that they go on
// working if the file is deleted.
func (x *Index) pool(size int, pragmas ...string) (*sql.DB, error) {
	db, err := openFile(x.path, pragmas...)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	for range size {
		conn, err := db.Conn(context.Background())
		if err != nil {
			return db, err
		}
		defer conn.Close() // Each is held so that the next is a new one.
		if _, err := conn.ExecContext(context.Background(), "SELECT 1 FROM sqlite_schema"); err != nil {
			return db, err
		}
	}
	return db, nil
}

// Close waits for running queries.
func (x *Index) Close() (err error) {
	x.stopFilling()
	x.filling.Wait()
	for _, db := range []*sql.DB{x.queries, x.lookups, x.writer} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}

// Err returns [ErrCorrupt] once any call has found the file damaged.
func (x *Index) Err() error {
	if x.corrupt.Load() {
		return ErrCorrupt
	}
	return nil
}

// Verify reads the whole file, and returns [ErrCorrupt] if it is damaged.
func (x *Index) Verify(ctx context.Context) error {
	var verdict string
	err := x.queries.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict)
	if err == nil && verdict != "ok" {
		err = ErrCorrupt
	}
	return x.check(err)
}

// check passes err on, and if it shows damage has the next Open discard the file.
func (x *Index) check(err error) error {
	err = corruptIf(err, sqlitelib.SQLITE_CORRUPT, sqlitelib.SQLITE_NOTADB)
	if errors.Is(err, ErrCorrupt) && !x.corrupt.Swap(true) {
		return errors.Join(err, os.WriteFile(x.path+corruptSuffix, nil, 0o600))
	}
	return err
}

func corruptIf(err error, codes ...int) error {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && slices.Contains(codes, cause.Code()&0xff) {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return err
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// errStop ends [each] early, without an error.
var errStop = errors.New("stop")

// each calls visit on every row of a query.
func each(ctx context.Context, q querier, query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	return visitRows(rows, err, visit)
}

func visitRows(rows *sql.Rows, err error, visit func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); errors.Is(err, errStop) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// read runs several queries on one snapshot.
func (x *Index) read(ctx context.Context, queries func(*sql.Tx) error) error {
	// The transaction outlives ctx, or database/sql would drop its connection.
	conn, err := x.queries.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(context.Background(), nil)
	if err != nil {
		return x.check(err)
	}
	return x.check(errors.Join(queries(tx), tx.Rollback()))
}
