// Package postgres keeps a store's bytes in PostgreSQL, which orders the writers of any number of machines.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth/berth/hosts/internal/store"
)

const version = 1

// The ledger is kept as the pieces in which it was appended, each at its offset.
const tables = `
SELECT pg_advisory_xact_lock(hashtext('berth'));
CREATE TABLE IF NOT EXISTS berth_store (only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row), version integer NOT NULL);
CREATE TABLE IF NOT EXISTS berth_documents (name text PRIMARY KEY, content bytea NOT NULL);
CREATE TABLE IF NOT EXISTS berth_ledger (start bigint PRIMARY KEY, bytes bytea NOT NULL, mark uuid NOT NULL DEFAULT gen_random_uuid());
CREATE TABLE IF NOT EXISTS berth_aside (at timestamptz NOT NULL DEFAULT now(), kind text NOT NULL, start bigint NOT NULL, bytes bytea NOT NULL);
INSERT INTO berth_store (version) VALUES (1) ON CONFLICT DO NOTHING`

// Store is a database.
type Store struct {
	pool  *pgxpool.Pool
	place string
}

// Open reads a connection URL, and connects only when it must.
func Open(url string, lockTimeout time.Duration) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The driver's error quotes the URL, and cannot always tell which part is the password.
		return nil, errors.New("the store's URL cannot be read; write postgres://USER@HOST:PORT/DATABASE, with the password in PGPASSWORD or percent-encoded")
	}
	c := config.ConnConfig
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = 10 * time.Second
	}
	c.RuntimeParams["application_name"] = "berth"
	c.RuntimeParams["lock_timeout"] = strconv.FormatInt(max(1, lockTimeout.Milliseconds()), 10)
	// A writer that is frozen or cut off must not keep the lock for ever.
	c.RuntimeParams["idle_in_transaction_session_timeout"] = "60s"
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &Store{pool, fmt.Sprintf("postgres://%s:%d/%s", c.Host, c.Port, c.Database)}, err
}

// Place implements store.Store.
func (s *Store) Place() string { return s.place }

// Close implements store.Store.
func (s *Store) Close() { s.pool.Close() }

// Begin implements store.Store. After a restart of the database every pooled connection is dead, so it tries afresh once.
func (s *Store) Begin(ctx context.Context, write bool) (store.Tx, error) {
	t, err := s.begin(ctx, write)
	if code := codeOf(err); err != nil && ctx.Err() == nil && (code == "" || code == adminShutdown) && !pgconn.Timeout(err) {
		s.pool.Reset()
		t, err = s.begin(ctx, write)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.place, err)
	}
	return t, nil
}

const undefinedTable, adminShutdown = "42P01", "57P01"

func codeOf(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

func (s *Store) begin(ctx context.Context, write bool) (*tx, error) {
	begin, query := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "SELECT version FROM berth_store"
	if write {
		// An acknowledged entry must be on disk, whatever the database's default.
		begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
		query += " FOR UPDATE"
	}
	pg, err := s.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		return nil, err
	}
	t := &tx{ctx: ctx, store: s, pg: pg}
	var found int
	if err = pg.QueryRow(ctx, query).Scan(&found); err == nil && found != version {
		err = fmt.Errorf("its tables are of version %d, and this berth reads version %d; upgrade berth", found, version)
	}
	if err == nil {
		// Only now, with the lock held, is the size the latest.
		last := pg.QueryRow(ctx, "SELECT start + length(bytes), mark::text FROM berth_ledger ORDER BY start DESC LIMIT 1")
		if err = last.Scan(&t.size, &t.lastMark); errors.Is(err, pgx.ErrNoRows) {
			err = nil
		}
	}
	if err != nil {
		t.Close()
	}
	if codeOf(err) == undefinedTable {
		return &tx{ctx: ctx, store: s}, nil
	}
	return t, err
}
