package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// sqliteMigrations holds the script of each format, from 1 to latestFormat. Never edit a released one.
var sqliteMigrations = [latestFormat]string{`
	CREATE TABLE revision (epoch TEXT NOT NULL, number INTEGER NOT NULL);
	INSERT INTO revision VALUES (lower(hex(randomblob(8))), 0);
	CREATE TABLE experiments (key TEXT PRIMARY KEY, document BLOB NOT NULL);
	CREATE TABLE history (revision INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE, key TEXT NOT NULL, document BLOB NOT NULL);
	CREATE INDEX history_by_key ON history (key, revision);
	CREATE TABLE sticky (unit TEXT NOT NULL, scope TEXT NOT NULL, variant TEXT NOT NULL, PRIMARY KEY (unit, scope)) WITHOUT ROWID;
	CREATE TABLE leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires INTEGER NOT NULL);
	CREATE TABLE documents (shelf TEXT NOT NULL, name TEXT NOT NULL, document BLOB NOT NULL, PRIMARY KEY (shelf, name));
`,
	"", "", // formats 2 and 3 changed no table
}

// sqlite writes through one connection, so that writers queue in Go, where a deadline can end the wait.
type sqlite struct{ reader, writer *sql.DB }

// OpenSQLite opens the store in the given file, creating it if need be.
func OpenSQLite(ctx context.Context, path string) (Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	source := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=secure_delete(on)"
	s := new(sqlite)
	if s.reader, err = sql.Open("sqlite", source); err != nil {
		return nil, err
	}
	if s.writer, err = sql.Open("sqlite", source+"&_txlock=immediate"); err != nil {
		return nil, errors.Join(err, s.reader.Close())
	}
	s.writer.SetMaxOpenConns(1)
	s.reader.SetMaxOpenConns(8)
	s.reader.SetMaxIdleConns(8)
	if err := s.migrate(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store %s: %w", path, err), s.Close())
	}
	return s, nil
}

func (s *sqlite) migrate(ctx context.Context, path string) error {
	// SQLite does not wait for its lock while it turns a new file to WAL.
	opening := flock.New(path + ".lock")
	if err := opening.Lock(); err != nil {
		return err
	}
	defer opening.Close()
	return transact(ctx, s.writer, func(tx *sql.Tx) error {
		version, err := sqliteFormat(ctx, tx)
		if err != nil {
			return err
		}
		if version > latestFormat {
			return fmt.Errorf("it has schema version %d, and this release knows up to %d; upgrade it", version, latestFormat)
		}
		for ; version < len(sqliteMigrations); version++ {
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s PRAGMA user_version = %d", sqliteMigrations[version], version+1)); err != nil {
				return fmt.Errorf("migrate to version %d: %w", version+1, err)
			}
		}
		return nil
	})
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // the first error is the one that explains
		return err
	}
	return tx.Commit()
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func queryColumn[T any](ctx context.Context, q querier, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := []T{}
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

func readRevision(ctx context.Context, q querier) (r Revision, err error) {
	err = q.QueryRowContext(ctx, "SELECT epoch, number, coalesce(token, '') FROM revision LEFT JOIN history ON history.revision = number").Scan(&r.Epoch, &r.Number, &r.Token)
	return r, err
}

func (s *sqlite) Revision(ctx context.Context) (Revision, error) { return readRevision(ctx, s.reader) }

func (s *sqlite) Load(ctx context.Context) (revision Revision, experiments map[string][]byte, err error) {
	experiments = map[string][]byte{}
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		if revision, err = readRevision(ctx, tx); err != nil {
			return err
		}
		keys, err := queryColumn[string](ctx, tx, "SELECT key FROM experiments ORDER BY key")
		if err != nil {
			return err
		}
		documents, err := queryColumn[[]byte](ctx, tx, "SELECT document FROM experiments ORDER BY key")
		for i, document := range documents {
			experiments[keys[i]] = document
		}
		return err
	})
	return revision, experiments, err
}

func (s *sqlite) Commit(ctx context.Context, base Revision, w Write) error {
	return transact(ctx, s.writer, func(tx *sql.Tx) error {
		done, err := queryColumn[int](ctx, tx, "SELECT 1 FROM history WHERE token = ?", w.Token)
		if err != nil || len(done) > 0 {
			return err
		}
		if current, err := readRevision(ctx, tx); err != nil {
			return err
		} else if current != base {
			return ErrStale
		}
		// The table of history also keeps each write's token, so a write with no History gets a row under no key.
		historyKey, history := w.Key, w.History
		if history == nil {
			historyKey, history = "", []byte("{}")
		}
		_, err = tx.ExecContext(ctx, `
			UPDATE revision SET number = ?1;
			INSERT OR REPLACE INTO experiments VALUES (?2, ?3);
			INSERT INTO history VALUES (?1, ?4, ?5, ?6)`,
			base.Number+1, w.Key, w.Experiment, w.Token, historyKey, history)
		return err
	})
}

func sqliteFormat(ctx context.Context, q querier) (format int, err error) {
	err = q.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format)
	return format, err
}

func (s *sqlite) EndEpoch(ctx context.Context, epoch string) error {
	_, err := s.writer.ExecContext(ctx, "UPDATE revision SET epoch = ? WHERE epoch = ?", newEpoch(), epoch)
	return err
}

// Watch hears nothing: polling a local file is cheap enough.
func (s *sqlite) Watch(context.Context, func()) {}

func (s *sqlite) Forget(ctx context.Context, unit string) error {
	_, err := s.writer.ExecContext(ctx, "DELETE FROM sticky WHERE unit = ?", unit)
	return err
}

func (s *sqlite) History(ctx context.Context, key string) ([][]byte, error) {
	return queryColumn[[]byte](ctx, s.reader, "SELECT document FROM history WHERE key = ? ORDER BY revision", key)
}

func (s *sqlite) Claim(ctx context.Context, claims []Claim) ([]string, error) {
	earlier := make([]string, len(claims))
	look := func(q querier, i int) error {
		variants, err := queryColumn[string](ctx, q, "SELECT variant FROM sticky WHERE unit = ? AND scope = ?", claims[i].Unit, claims[i].Scope)
		earlier[i] = strings.Join(variants, "")
		return err
	}
	// Returning units need no write lock.
	anyNew := false
	for i, claim := range claims {
		if err := look(s.reader, i); err != nil {
			return nil, err
		}
		anyNew = anyNew || earlier[i] == "" && claim.Variant != ""
	}
	if !anyNew {
		return earlier, nil
	}
	return earlier, transact(ctx, s.writer, func(tx *sql.Tx) (err error) {
		for i, claim := range claims {
			if earlier[i] == "" && err == nil {
				err = look(tx, i)
			}
			if earlier[i] == "" && err == nil && claim.Variant != "" {
				_, err = tx.ExecContext(ctx, "INSERT INTO sticky VALUES (?, ?, ?)", claim.Unit, claim.Scope, claim.Variant)
			}
		}
		return err
	})
}

func (s *sqlite) Put(ctx context.Context, folder, name string, document []byte) error {
	_, err := s.writer.ExecContext(ctx, "INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", folder, name, document)
	return err
}

func (s *sqlite) Swap(ctx context.Context, folder, name string, old, document []byte) error {
	swapped, err := queryColumn[string](ctx, s.writer, `
		INSERT OR REPLACE INTO documents SELECT ?1, ?2, ?3
		WHERE ifnull((SELECT CAST(document AS TEXT) FROM documents WHERE shelf = ?1 AND name = ?2), '') = ?4
		RETURNING name`, folder, name, document, string(old))
	if err == nil && len(swapped) == 0 {
		return ErrStale
	}
	return err
}

func (s *sqlite) Get(ctx context.Context, folder, name string) (document []byte, err error) {
	err = s.reader.QueryRowContext(ctx, "SELECT document FROM documents WHERE shelf = ? AND name = ?", folder, name).Scan(&document)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, ErrNotFound
	}
	return document, err
}

func (s *sqlite) Names(ctx context.Context, folder string) ([]string, error) {
	return queryColumn[string](ctx, s.reader, "SELECT name FROM documents WHERE shelf = ? ORDER BY name", folder)
}

func (s *sqlite) Delete(ctx context.Context, folder, name string) error {
	_, err := s.writer.ExecContext(ctx, "DELETE FROM documents WHERE shelf = ? AND name = ?", folder, name)
	return err
}

func (s *sqlite) Lease(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	holders, err := queryColumn[string](ctx, s.writer, `
		INSERT INTO leases VALUES (?1, ?2, ?3 + ?4)
		ON CONFLICT DO UPDATE SET holder = ?2, expires = ?3 + ?4 WHERE holder = ?2 OR expires <= ?3
		RETURNING holder`, name, holder, time.Now().UnixMilli(), ttl.Milliseconds())
	return len(holders) > 0, err
}

func (s *sqlite) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }
