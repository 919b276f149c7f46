package bill

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

var (
	errLongRow   = errors.New("the row is longer than 1 MiB; look for a quote that is not closed")
	errOpenQuote = errors.New("a quote is not closed")
	errBareQuote = errors.New("a quote stands in the middle of a cell")
)

// rows splits CSV as encoding/csv does, but faster. A bill has some fifty columns, of which few are read,
// so a cell is neither copied nor unquoted until it is asked for.
type rows struct {
	input     *bufio.Reader
	separator byte
	// linesRead counts those before the rows too, and line is the first of the row in hand.
	linesRead, line int
	row             []byte
	cells           []string
}

// next gives io.EOF after the last row.
func (r *rows) next() error {
	if err := r.readRow(); err != nil {
		return err
	}
	r.cells = r.cells[:0]
	for rest := strings.TrimRight(string(r.row), "\r\n"); ; rest = rest[1:] {
		end, err := r.cellEnd(rest)
		if err != nil {
			return err
		}
		r.cells, rest = append(r.cells, rest[:end]), rest[end:]
		if rest == "" {
			return nil
		}
	}
}

// readRow reads lines until every quote is closed.
func (r *rows) readRow() error {
	r.row, r.line = r.row[:0], r.linesRead+1
	for quotes := 0; ; {
		piece, err := r.input.ReadSlice('\n')
		r.row = append(r.row, piece...)
		quotes += bytes.Count(piece, []byte(`"`))
		switch isWhole := quotes%2 == 0; {
		case len(r.row) > maxRowBytes:
			return errLongRow
		case err == nil:
			r.linesRead++
			if isWhole {
				return nil
			}
		case errors.Is(err, bufio.ErrBufferFull):
		case !errors.Is(err, io.EOF) || len(r.row) == 0:
			return err
		case isWhole:
			return nil
		default:
			return errOpenQuote
		}
	}
}

// cellEnd is the length of the first cell of some text.
func (r *rows) cellEnd(text string) (int, error) {
	start := 0
	for start < len(text) && text[start] == ' ' {
		start++
	}
	isQuoted := start < len(text) && text[start] == '"'
	end := start
	// A doubled quote closes one stretch and opens the next.
	for end < len(text) && text[end] == '"' {
		length := strings.IndexByte(text[end+1:], '"')
		if length < 0 {
			return 0, errOpenQuote
		}
		end += 1 + length + 1
	}
	for ; end < len(text) && text[end] != r.separator; end++ {
		if isQuoted || text[end] == '"' {
			return 0, errBareQuote
		}
	}
	return end, nil
}

// unquoted is a cell's text, without the spaces around it.
func unquoted(cell string) string {
	cell = strings.TrimSpace(cell)
	if !strings.HasPrefix(cell, `"`) {
		return cell
	}
	return strings.TrimSpace(strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`))
}
