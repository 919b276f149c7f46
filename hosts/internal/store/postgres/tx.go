package postgres

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth/berth/hosts/internal/store"
)

const (
	snapshotPrefix = "snapshots/"
	// sizeDocument is the size of the ledger after the last commit, by which to tell if rows have been lost.
	sizeDocument = "ledger_size"
	putDocument  = "INSERT INTO berth_documents VALUES ($1, " +
		"$2) ON CONFLICT (name) DO UPDATE SET content = excluded.content"
	// pieceAt is the start of the piece that holds the byte at offset $1.
	pieceAt      = "(SELECT coalesce(max(start), 0) FROM berth_ledger WHERE start <= $1)"
	largestPiece = 256 << 10
)

// A tx whose pg is nil is the view of a database that has no tables yet.
type tx struct {
	ctx   context.Context
	store *Store
	pool  *pgxpool.Pool
	write bool

	conn         *pgxpool.Conn
	pg           pgx.Tx
	allowSuspend func()

	schema   string
	size     int64
	lastMark string
	facts    store.Facts
	// checkpoint is to be saved under checkpointName.
	checkpoint     []byte
	checkpointName string
}

func (t *tx) Close() {
	if t.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), 5*time.Second)
	defer cancel()
	if t.pg != nil {
		_ = t.pg.Rollback(ctx)
	}
	if t.checkpoint != nil {
		options := pgx.TxOptions{BeginQuery: beginQuery(true, t.schema, 0)}
		_ = pgx.BeginTxFunc(ctx, t.conn, options, func(pg pgx.Tx) error {
			_, err := pg.Exec(ctx, putDocument, t.checkpointName, t.checkpoint)
			return err
		})
	}
	t.conn.Release()
	if t.allowSuspend != nil {
		t.allowSuspend()
	}
}

func (t *tx) Facts() store.Facts { return t.facts }

// Confirm has nothing to do: PostgreSQL shows a commit only once it is on disk.
func (t *tx) Confirm() error { return nil }

func (t *tx) Ledger(from int64) (io.Reader, int64, error) {
	return &pieces{tx: t, at: from}, t.size, nil
}

// pieces reads the ledger some megabytes at a time.
type pieces struct {
	*tx
	at   int64
	page []byte
}

func (p *pieces) Read(into []byte) (int, error) {
	if len(p.page) == 0 {
		if p.at >= p.size {
			return 0, io.EOF
		}
		const query = `SELECT coalesce(min(start), 0), coalesce(max(start + length(bytes)), 0),
		string_agg(bytes, '' ORDER BY start)
			FROM berth_ledger WHERE start >= ` + pieceAt + ` AND start < $1 + 4000000`
		var start, end int64
		err := p.pg.QueryRow(p.ctx, query, p.at).Scan(&start, &end, &p.page)
		hasGap := start > p.at || end <= p.at || end-start != int64(len(p.page))
		if err == nil && hasGap {
			err = errors.New("rows are missing from the table berth_ledger; restore it from a backup")
		}
		if err != nil {
			return 0, markOutage(err)
		}
		p.page = p.page[p.at-start:]
	}
	n := copy(into, p.page)
	p.page, p.at = p.page[n:], p.at+int64(n)
	return n, nil
}

// Mark is the random id of the piece that ends the prefix. Pieces never change, and a repair makes them all anew.
func (t *tx) Mark(offset int64) (mark string, err error) {
	if offset == t.size {
		return t.lastMark, nil
	}
	if offset > 0 && offset < t.size {
		err = t.pg.QueryRow(t.ctx, "SELECT mark::text FROM berth_ledger WHERE start = "+pieceAt, offset-1).Scan(&mark)
	}
	return mark, markOutage(err)
}

func (t *tx) Checkpoint(name string) (data []byte) {
	if t.pg != nil {
		_ = t.pg.QueryRow(t.ctx, "SELECT content FROM berth_documents WHERE name = $1", name).Scan(&data)
	}
	return data
}

// SaveCheckpoint waits for Close, since a reader's transaction cannot write.
func (t *tx) SaveCheckpoint(name string, encode func() []byte) {
	t.checkpointName, t.checkpoint = name, encode()
}

func (t *tx) Commit(c store.Changes) (notes []string, err error) {
	if t.pg == nil {
		if err := t.store.create(t.ctx); err != nil {
			return nil, err
		}
		return nil, store.ErrAgain
	}
	batch := &pgx.Batch{}
	for _, d := range store.Documents {
		if content := *d.Of(&c.Documents); content != nil {
			batch.Queue(putDocument, d.Row, []byte(content))
		}
	}
	for server, content := range c.Snapshots {
		if len(content) == 0 {
			batch.Queue("DELETE FROM berth_documents WHERE name = $1", snapshotPrefix+server)
		} else {
			batch.Queue(putDocument, snapshotPrefix+server, []byte(content))
		}
	}
	queueUse(batch, c)
	end := t.size - c.Cut
	if c.Cut > 0 {
		batch.Queue("INSERT INTO berth_aside (kind, start, bytes) SELECT 'torn', greatest(start, $1), substr(bytes, "+
			"greatest($1 - start, 0)::int + 1) FROM berth_ledger WHERE start >= "+pieceAt, end)
		batch.Queue("DELETE FROM berth_ledger WHERE start >= $1", end)
		batch.Queue("UPDATE berth_ledger SET bytes = substr(bytes, 1, ($1 - start)::int) WHERE start = "+pieceAt, end)
		notes = []string{"saved the torn line in the table berth_aside"}
	}
	if c.Drop != nil {
		kept, err := io.ReadAll(store.Without(&pieces{tx: t}, c.Drop))
		if err != nil {
			return nil, err
		}
		batch.Queue("INSERT INTO berth_aside (kind, start, bytes) SELECT 'original', start, bytes FROM berth_ledger")
		batch.Queue("DELETE FROM berth_ledger")
		c.Append = bytes.NewReader(kept)
		end = 0
		notes = []string{"kept the ledger as it was in the table berth_aside"}
	}
	recordSize := c.Append != nil || c.Cut > 0 || c.Manifest != nil
	if err := t.send(batch, c.Append, end, recordSize); err != nil {
		return nil, markOutage(err)
	}
	return notes, store.Unsure(t.pg.Commit(t.ctx))
}

func (t *tx) send(batch *pgx.Batch, entries io.Reader, at int64, recordSize bool) error {
	for entries != nil {
		piece, err := io.ReadAll(io.LimitReader(entries, largestPiece))
		if err != nil {
			return err
		}
		if len(piece) > 0 {
			batch.Queue("INSERT INTO berth_ledger (start, bytes) VALUES ($1, $2)", at, piece)
		}
		at += int64(len(piece))
		if len(piece) < largestPiece {
			break
		}
		if err := t.pg.SendBatch(t.ctx, batch).Close(); err != nil {
			return err
		}
		batch = &pgx.Batch{}
	}
	if recordSize {
		batch.Queue(putDocument, sizeDocument, strconv.AppendInt(nil, at, 10))
	}
	return t.pg.SendBatch(t.ctx, batch).Close()
}
