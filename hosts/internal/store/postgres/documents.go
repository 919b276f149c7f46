package postgres

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/store"
)

// Most documents are as they were at the last decision, and a large lab's come to megabytes. So the content of a row
// is sent only if its stamp has changed: the transaction that wrote it, and where it lies.
const (
	documentsQuery = `SELECT name, stamp, CASE WHEN stamp <> ALL($2) THEN content END
		FROM (SELECT name, content, concat(tableoid, ' ', xmin, ctid) AS stamp FROM berth_documents) AS d
		WHERE name = ANY($1)`
	// isSnapshot has a range, which lets the index pass over the history of use under any collation.
	isSnapshot     = `name > 'snapshots' AND name < 'snapshott' AND name LIKE 'snapshots/%'`
	snapshotsStamp = `SELECT concat(count(*), ' ', min(tableoid), ' ', sum(xmin::text::bigint))
		FROM berth_documents WHERE ` + isSnapshot
	snapshotsQuery = `SELECT name, content FROM berth_documents WHERE ` + isSnapshot
)

// A stamped is a document as it was last read. It is never changed.
type stamped struct {
	stamp   string
	content blob.Bytes
}

// snapshots are all of them, as they were read. The map is never changed.
type snapshots struct {
	stamp    string
	byServer map[string]blob.Bytes
}

func (t *tx) Documents(needs core.Needs) (docs placement.Documents, err error) {
	if t.pg == nil {
		return docs, nil
	}
	var batch pgx.Batch
	t.queueDocuments(&batch, needs, &docs)
	var stamp string
	if needs&core.NeedsSnapshots != 0 {
		batch.Queue(snapshotsStamp).QueryRow(func(row pgx.Row) error { return row.Scan(&stamp) })
	}
	err = t.pg.SendBatch(t.ctx, &batch).Close()
	if err == nil && stamp != "" {
		docs.Snapshots, err = t.snapshotsAt(stamp)
	}
	return docs, markOutage(err)
}

// queueDocuments adds the query that fills in all the documents but the snapshots.
func (t *tx) queueDocuments(batch *pgx.Batch, needs core.Needs, docs *placement.Documents) {
	wanted, known := map[string]*blob.Bytes{}, map[string]blob.Bytes{}
	names, stamps := []string{}, []string{}
	for _, d := range store.Documents {
		if needs&d.SkippedBy != 0 {
			continue
		}
		names, wanted[d.Row] = append(names, d.Row), d.Of(docs)
		if last, isKnown := t.store.lastRead.Load(d.Row); isKnown {
			v := last.(stamped)
			stamps, known[v.stamp] = append(stamps, v.stamp), v.content
		}
	}
	batch.Queue(documentsQuery, names, stamps).Query(func(rows pgx.Rows) error {
		var name, stamp string
		var content []byte
		_, err := pgx.ForEachRow(rows, []any{&name, &stamp, &content}, func() error {
			if _, isKnown := known[stamp]; !isKnown {
				known[stamp] = content
				t.store.lastRead.Store(name, stamped{stamp, content})
			}
			*wanted[name] = known[stamp]
			return nil
		})
		return err
	})
}

func (t *tx) snapshotsAt(stamp string) (map[string]blob.Bytes, error) {
	if last := t.store.lastSnapshots.Load(); last != nil && last.stamp == stamp {
		return last.byServer, nil
	}
	read := &snapshots{stamp, map[string]blob.Bytes{}}
	rows, _ := t.pg.Query(t.ctx, snapshotsQuery)
	var name string
	var content []byte
	_, err := pgx.ForEachRow(rows, []any{&name, &content}, func() error {
		read.byServer[strings.TrimPrefix(name, snapshotPrefix)] = content
		return nil
	})
	if err == nil {
		t.store.lastSnapshots.Store(read)
	}
	return read.byServer, err
}
