// Package postgres keeps a store's bytes in PostgreSQL, which orders the writers of any number of machines.
//
// It keeps no state in a session, neither settings nor prepared statements, so it works through a pooler
// such as PgBouncer in transaction mode.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/suspend"
)

// Store is a database.
type Store struct {
	// The writer has a connection of its own, so that it never waits for a reader's.
	readers, writer *pgxpool.Pool
	place           string
	lockTimeout     time.Duration
	// searchPath is the one that the URL gives, if any. pinned is set if the URL chooses a schema in any way.
	searchPath string
	pinned     bool
	found      atomic.Pointer[location]
	// lastRead has the documents that were read last, by their rows' names. Each is a stamped.
	lastRead      sync.Map
	lastSnapshots atomic.Pointer[snapshots]
}

// Open reads a connection URL, and connects only when it must.
func Open(url string, lockTimeout time.Duration) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The driver's error quotes the URL, and cannot always tell which part is the password.
		return nil, errors.New("the store's URL cannot be read; write postgres://USER@HOST:PORT/DATABASE, " +
			"with the password in PGPASSWORD or percent-encoded")
	}
	c := config.ConnConfig
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = 10 * time.Second
	}
	c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	c.RuntimeParams["application_name"] = fmt.Sprintf("berth, pid %d on %s", os.Getpid(), machine.Named().Hostname)
	s := &Store{
		place:       fmt.Sprintf("postgres://%s:%d/%s", c.Host, c.Port, c.Database),
		lockTimeout: lockTimeout,
		searchPath:  c.RuntimeParams["search_path"],
	}
	s.pinned = s.searchPath != "" || strings.Contains(c.RuntimeParams["options"], "search_path")
	delete(c.RuntimeParams, "search_path") // PgBouncer refuses it at start-up

	writerConfig := config.Copy()
	writerConfig.MaxConns = 1
	writerConfig.MinConns = 0
	writerConfig.MinIdleConns = 0
	s.readers, err = pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	s.writer, err = pgxpool.NewWithConfig(context.Background(), writerConfig)
	if err != nil {
		s.readers.Close()
		return nil, err
	}
	return s, nil
}

// Place implements store.Store.
func (s *Store) Place() string { return s.place }

// Close implements store.Store.
func (s *Store) Close() {
	s.readers.Close()
	s.writer.Close()
}

// Codes of PostgreSQL's errors.
const (
	// invalidAuthorization is a class of codes.
	invalidAuthorization  = "28"
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	lockNotAvailable      = "55P03"
)

func codeOf(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// isOutage reports whether the server is unreachable, starting, stopping or full.
func isOutage(err error) bool {
	code := codeOf(err)
	if code != "" {
		return strings.HasPrefix(code, "08") || strings.HasPrefix(code, "53") || strings.HasPrefix(code, "57P")
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || pgconn.SafeToRetry(err)
}

func markOutage(err error) error {
	if isOutage(err) {
		return store.Unavailable(err)
	}
	if code := codeOf(err); strings.HasPrefix(code, invalidAuthorization) || code == insufficientPrivilege {
		return store.Denied(err)
	}
	return err
}

// lockSlice is the longest that a writer waits for the lock at a stretch. Ctrl-Z takes effect in between.
const lockSlice = time.Second

// Begin implements store.Store.
func (s *Store) Begin(ctx context.Context, write bool) (store.Tx, error) {
	deadline := time.Now().Add(s.lockTimeout)
	pool := s.readers
	if write {
		pool = s.writer
	}
	for reconnected := false; ; {
		t := &tx{ctx: ctx, store: s, pool: pool, write: write}
		err := t.begin(min(lockSlice, time.Until(deadline)))
		if err == nil {
			return t, nil
		}
		t.Close()
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case codeOf(err) == lockNotAvailable && time.Now().Before(deadline):
			continue
		case codeOf(err) == lockNotAvailable:
			return nil, store.Locked(s, s.lockTimeout)
		case isOutage(err) && !reconnected && !pgconn.Timeout(err):
			// After a restart of the database every pooled connection is dead.
			reconnected = true
			pool.Reset()
			continue
		}
		return nil, fmt.Errorf("%s: %w", s.place, markOutage(err))
	}
}

// beginQuery starts a transaction with the settings that last as long as it does.
func beginQuery(write bool, schema string, lockWait time.Duration) string {
	statements := []string{
		"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
		"SET LOCAL idle_in_transaction_session_timeout = '60s'",
	}
	if write {
		statements = []string{
			"BEGIN ISOLATION LEVEL READ COMMITTED",
			// A writer that is frozen or cut off loses the lock before others give up on it.
			"SET LOCAL idle_in_transaction_session_timeout = '20s'",
			// An acknowledged entry must be on disk, whatever the database's default.
			"SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'",
		}
	}
	statements = append(statements, fmt.Sprintf("SET LOCAL lock_timeout = %d", max(1, lockWait.Milliseconds())))
	if schema != "" {
		statements = append(statements, "SET LOCAL search_path = "+pgx.Identifier{schema}.Sanitize())
	}
	return strings.Join(statements, "; ")
}

func (t *tx) begin(lockWait time.Duration) error {
	at, err := t.store.locate(t.ctx, t.pool, t.write)
	if err != nil || at.schema == "" {
		t.facts.Now = time.Now()
		return err
	}
	if at.rivals != "" && t.write {
		return errors.New(at.rivals)
	}
	if at.rivals != "" {
		t.facts.Notes = []string{"warning: " + at.rivals}
	}
	t.schema = at.schema

	// The connection comes first, since no lock is at stake while it is being made.
	t.conn, err = t.pool.Acquire(t.ctx)
	if err != nil {
		return err
	}
	if t.write {
		t.allowSuspend = suspend.Postpone()
	}
	t.pg, err = t.conn.BeginTx(t.ctx, pgx.TxOptions{BeginQuery: beginQuery(t.write, at.schema, lockWait)})
	if err == nil {
		err = t.look()
	}
	switch codeOf(err) {
	case undefinedTable:
		t.store.found.Store(nil)
		return fmt.Errorf("a table of the store has vanished (%w); restore it from a backup", err)
	case insufficientPrivilege:
		return store.Denied(notGranted(at.schema))
	}
	return err
}

// look takes the lock if the view is for writing, and then reads where the ledger ends.
func (t *tx) look() error {
	lock := "SELECT version FROM berth_store"
	if t.write {
		lock += " FOR UPDATE"
	}
	var found int
	if err := t.pg.QueryRow(t.ctx, lock).Scan(&found); err != nil {
		return err
	}
	if found != version {
		return fmt.Errorf("its tables are of version %d, and this berth reads version %d; upgrade berth",
			found, version)
	}
	// This is a statement of its own, so that it sees what the lock's last holder wrote.
	const end = `
		SELECT coalesce(last.start + length(last.bytes), 0), coalesce(last.mark::text, ''), clock_timestamp(),
			(SELECT content FROM berth_documents WHERE name = '` + sizeDocument + `')
		FROM (SELECT) AS one LEFT JOIN (SELECT * FROM berth_ledger ORDER BY start DESC LIMIT 1) AS last ON true`
	var recorded []byte
	if err := t.pg.QueryRow(t.ctx, end).Scan(&t.size, &t.lastMark, &t.facts.Now, &recorded); err != nil {
		return err
	}
	size, _ := strconv.ParseInt(string(recorded), 10, 64)
	t.facts.Lost = max(0, size-t.size)
	return nil
}

// Holder implements store.Store. A locked row bears the id of the transaction that has locked it.
func (s *Store) Holder(ctx context.Context) string {
	at := s.found.Load()
	if at == nil {
		return ""
	}
	query := `
		SELECT format('the session %s of the role %s (%s)', a.pid, a.usename, a.application_name)
		FROM ` + pgx.Identifier{at.schema, "berth_store"}.Sanitize() + ` AS s
		JOIN pg_locks AS l ON l.transactionid = s.xmax AND l.granted AND l.mode = 'ExclusiveLock'
		JOIN pg_stat_activity AS a USING (pid)`
	var holder string
	_ = pgx.BeginFunc(ctx, s.readers, func(pg pgx.Tx) error { return pg.QueryRow(ctx, query).Scan(&holder) })
	return holder
}
