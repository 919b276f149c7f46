package bill

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
)

func FuzzRowsAgainstTheStandardReader(f *testing.F) {
	for _, seed := range []string{
		"a,b\r\n\n\"c,\"\"d\"\"\", \"e\nf\",\n,", "a,b\"c\n\"d\n", "\"a\"b,c\n", "\"a", "\"\"",
		strings.Repeat("long", 9),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// The two differ on odd white space, and on a carriage return within a cell.
		if strings.ContainsFunc(strings.ReplaceAll(text, "\r\n", ""), func(r rune) bool {
			return unicode.IsSpace(r) && r != ' ' && r != '\n'
		}) {
			t.Skip()
		}
		standard := csv.NewReader(strings.NewReader(text))
		standard.FieldsPerRecord, standard.TrimLeadingSpace = -1, true
		want, wantErr := standard.ReadAll()

		r := rows{input: bufio.NewReaderSize(strings.NewReader(text), 16), separator: ','}
		err := r.next()
		for ; err == nil; err = r.next() {
			if wantErr != nil || len(r.cells) == 1 && r.cells[0] == "" {
				continue
			}
			require.Len(t, r.cells, len(want[0]))
			for i, cell := range r.cells {
				require.Equal(t, strings.TrimSpace(want[0][i]), strings.ReplaceAll(unquoted(cell), "\r\n", "\n"))
			}
			want = want[1:]
		}
		require.Equal(t, wantErr == nil, errors.Is(err, io.EOF), "%v against %v", err, wantErr)
		require.Empty(t, want)
	})
}
