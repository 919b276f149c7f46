package cli

import (
	"bufio"
	"compress/gzip"
	"io"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/datadir"
)

func billCommand() *cli.Command {
	return &cli.Command{
		Name: "bill", Usage: summary(core.CostBill.Info), ArgsUsage: "FILE...",
		Description: `A bill is CSV in FOCUS 1.0 or later, plain or gzipped. A record claims rows by its external_ids.
Files add up, in one command or over many, and the same file counts once.

berth cost bill bill.csv
berth cost bill aws-2026-09.csv.gz azure-2026-09.csv --save && berth cost --month 2026-09 --actual
berth cost bill aws-2026-09-final.csv.gz --save --replace`,
		Flags: []cli.Flag{
			option.String("month", "only the billing period that starts in this `YYYY-MM`"),
			option.String("quarter", "only those that start in this `YYYY-QN`"),
			option.Bool("save", "keep the sums in the data folder, for cost --actual and the budgets"),
			option.Bool("replace", "a file that overlaps an earlier or a saved one corrects what it restates"),
			option.Bool("add", "a file that overlaps an earlier or a saved one adds to it"),
		},
		Action: action(compareBills),
	}
}

// savedVariance is a variance, and the files in which its bills were saved.
type savedVariance struct {
	cost.Variance
	Written []string `json:"written,omitzero"`
}

func compareBills(in *invocation) (err error) {
	if !in.Args().Present() {
		return option.Misuse("give the FILE of a bill, or - for stdin")
	}
	req := cost.BillRequest{
		Month: in.String("month"), Quarter: in.String("quarter"), Replace: in.Bool("replace"), Add: in.Bool("add"),
	}
	for _, path := range in.Args().Slice() {
		sums, err := sumBill(path)
		if err != nil {
			return err
		}
		sums.Name = path
		if in.NArg() == 1 {
			sums.RowKeys = nil // they serve only to compare files, and are large to send
		}
		req.Sums = append(req.Sums, sums)
	}
	if !in.Bool("save") {
		in.refuseOwnData()
	}
	var result savedVariance
	result.Variance, err = do(in, core.CostBill, req)
	if err == nil && in.Bool("save") {
		result.Written, err = in.saveBills(req)
	}
	if err != nil {
		return err
	}
	return show(in, result, func(s *view.Screen, r savedVariance) { view.Variance(s, r.Variance, r.Written) })
}

func (in *invocation) saveBills(req cost.BillRequest) (paths []string, err error) {
	if err := in.connectToFiles(); err != nil {
		return nil, err
	}
	unlock, err := datadir.Lock(in.Context.Context, in.Places().Data, in.Duration("lock-timeout"))
	if err != nil {
		return nil, writeError{err}
	}
	defer unlock()
	saved, err := do(in, core.CostBillSave, req)
	if err != nil {
		return nil, err
	}
	return in.write(in.Places().Data, saved.Files...)
}

// sumBill never holds more of a bill than one row.
func sumBill(path string) (sums bill.Sums, err error) {
	f := os.Stdin
	if path != "-" {
		f, err = os.Open(path)
		if err != nil {
			return sums, unreadable(path, err)
		}
		defer f.Close() //nolint:errcheck // it was only read
	}
	source, err := unzipped(bufio.NewReaderSize(f, 256<<10))
	if err == nil {
		sums, err = bill.Read(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	}
	refusal := reason.Of(err)
	if err != nil && refusal == nil {
		return sums, unreadable(path, err)
	}
	for i, r := range refusal {
		refusal[i] = reason.New(r.Code, "%s: %s", path, r)
	}
	return sums, err
}

func unzipped(r *bufio.Reader) (io.Reader, error) {
	if magic, _ := r.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(r)
	}
	return r, nil
}
