package postgres

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/store"
)

// The history of use is among the documents, so that it needs no new table, and no role a new grant.
// Names of this form sort by their day under any collation.
const usePrefix = "use/"

func (t *tx) Use(days placement.Days, limit int) (files map[string]blob.Bytes, stopped bool, err error) {
	files = map[string]blob.Bytes{}
	if t.pg == nil {
		return files, false, nil
	}
	const query = `SELECT name, content FROM berth_documents
		WHERE name > $1 AND name < 'usf' AND substr(name, 5, 10) <= $2 ORDER BY name DESC`
	rows, _ := t.pg.Query(t.ctx, query, usePrefix+days.First, days.Last)
	defer rows.Close()
	for lastDay := ""; rows.Next(); {
		var name string
		var content []byte
		if err := rows.Scan(&name, &content); err != nil {
			return nil, false, markOutage(err)
		}
		name = strings.TrimPrefix(name, usePrefix)
		day, _, _ := strings.Cut(name, "/")
		if limit < 0 && day != lastDay {
			return files, true, nil
		}
		files[name], lastDay = content, day
		limit -= len(content)
	}
	return files, false, markOutage(rows.Err())
}

func queueUse(batch *pgx.Batch, c store.Changes) {
	const appendLines = `INSERT INTO berth_documents AS d VALUES ($1, $2) ON CONFLICT (name)
		DO UPDATE SET content = d.content || excluded.content WHERE length(d.content) <= $3`
	for name, lines := range c.Use {
		batch.Queue(appendLines, usePrefix+name, append([]byte{}, lines...), store.MaxUseFile)
	}
	if c.KeepUseFrom != "" {
		batch.Queue("DELETE FROM berth_documents WHERE name > 'use' AND name < $1 AND name LIKE 'use/%'",
			usePrefix+c.KeepUseFrom)
	}
}
