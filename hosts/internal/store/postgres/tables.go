package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const version = 1

// The ledger is kept as the pieces in which it was appended, each at its offset.
const tables = `
CREATE TABLE IF NOT EXISTS berth_store (
	only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row), version integer NOT NULL);
CREATE TABLE IF NOT EXISTS berth_documents (name text PRIMARY KEY, content bytea NOT NULL);
CREATE TABLE IF NOT EXISTS berth_ledger (
	start bigint PRIMARY KEY, bytes bytea NOT NULL, mark uuid NOT NULL DEFAULT gen_random_uuid());
CREATE TABLE IF NOT EXISTS berth_aside (
	at timestamptz NOT NULL DEFAULT now(), kind text NOT NULL, start bigint NOT NULL, bytes bytea NOT NULL);
INSERT INTO berth_store (version) VALUES (1) ON CONFLICT DO NOTHING`

// A location is where the store's tables lie. Its schema is "" if there are none yet.
type location struct {
	schema string
	// rivals, when set, is why it is not safe to write there.
	rivals string
}

// A candidate is a schema that holds a store.
type candidate struct {
	Schema string
	// Visible is set for the first on the search path, Usable if the role may look in it,
	// and Personal if it bears the role's name.
	Visible, Usable, Personal bool
}

// locate finds the tables once. PostgreSQL looks first in a schema that bears the role's name, so by names
// alone each role could get a store of its own, and book the same GPUs.
func (s *Store) locate(ctx context.Context, pool *pgxpool.Pool, write bool) (at location, err error) {
	if found := s.found.Load(); found != nil {
		return *found, nil
	}
	options := pgx.TxOptions{BeginQuery: beginQuery(write, "", s.lockTimeout)}
	err = pgx.BeginTxFunc(ctx, pool, options, func(pg pgx.Tx) error {
		at, err = s.search(ctx, pg)
		return err
	})
	// While there are rivals it looks each time, so as to notice when they have been cleared away.
	if err == nil && at.schema != "" && at.rivals == "" {
		s.found.Store(&at)
	}
	return at, err
}

func (s *Store) search(ctx context.Context, pg pgx.Tx) (location, error) {
	if s.searchPath != "" {
		if _, err := pg.Exec(ctx, "SELECT set_config('search_path', $1, true)", s.searchPath); err != nil {
			return location{}, err
		}
	}
	rows, _ := pg.Query(ctx, `
		SELECT n.nspname::text, pg_table_is_visible(c.oid),
		has_schema_privilege(n.oid, 'USAGE'), n.nspname = current_user
		FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
		WHERE c.relname = 'berth_store' AND c.relkind = 'r' AND c.relpersistence <> 't' ORDER BY 1`)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[candidate])
	if err != nil {
		return location{}, err
	}
	return choose(all, s.pinned)
}

func choose(all []candidate, pinned bool) (location, error) {
	var visible candidate
	if i := slices.IndexFunc(all, func(c candidate) bool { return c.Visible }); i >= 0 {
		visible = all[i]
	}
	switch {
	case pinned || len(all) == 0:
		return location{schema: visible.Schema}, nil
	case len(all) == 1 && !all[0].Usable:
		return location{}, notGranted(all[0].Schema)
	case len(all) == 1:
		return location{schema: all[0].Schema}, nil
	case visible.Visible && !visible.Personal:
		return location{schema: visible.Schema}, nil
	}
	var names []string
	for _, c := range all {
		names = append(names, c.Schema)
	}
	rivals := fmt.Sprintf("this database holds separate stores in the schemas %s, which could book the same GPUs; "+
		"agree on one, and add ?search_path=SCHEMA to everyone's URL", strings.Join(names, ", "))
	if !visible.Visible {
		return location{}, errors.New(rivals)
	}
	return location{schema: visible.Schema, rivals: rivals}, nil
}

func notGranted(schema string) error {
	return fmt.Errorf("the store is in the schema %s, which this role may not use; have its owner run "+
		"GRANT USAGE ON SCHEMA %[1]s TO ROLE; GRANT SELECT, INSERT, UPDATE, DELETE ON "+
		"%[1]s.berth_store, %[1]s.berth_documents, %[1]s.berth_ledger, %[1]s.berth_aside TO ROLE",
		pgx.Identifier{schema}.Sanitize())
}

// create makes the tables, unless another role has made them since the caller looked.
func (s *Store) create(ctx context.Context) error {
	options := pgx.TxOptions{BeginQuery: beginQuery(true, "", max(s.lockTimeout, time.Second))}
	return pgx.BeginTxFunc(ctx, s.writer, options, func(pg pgx.Tx) error {
		if _, err := pg.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('berth'))"); err != nil {
			return err
		}
		at, err := s.search(ctx, pg)
		if err == nil && at.schema == "" {
			_, err = pg.Exec(ctx, tables)
		}
		return err
	})
}
