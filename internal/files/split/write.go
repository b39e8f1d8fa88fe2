package split

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/metrics"
)

// WriteCSV writes a line for each row on each side of each split.
func (f *File) WriteCSV(out io.Writer) error {
	w, number := bufio.NewWriter(out), 0
	fmt.Fprintln(w, "split,side,row")
	for s := range f.Splits {
		for _, row := range s.Train {
			fmt.Fprintf(w, "%d,train,%d\n", number, row)
		}
		for _, row := range s.Test {
			fmt.Fprintf(w, "%d,test,%d\n", number, row)
		}
		if number++; w.Flush() != nil {
			break
		}
	}
	return w.Flush()
}

// WriteJSON writes {"rows", "splits": [{"train", "test"}]}, one split at a time.
func (f *File) WriteJSON(out io.Writer) error {
	w, separator := bufio.NewWriter(out), ""
	fmt.Fprintf(w, "{\"rows\":%d,\"splits\":[\n", f.Rows)
	for s := range f.Splits {
		fmt.Fprint(w, separator)
		err := json.NewEncoder(w).Encode(struct {
			Train []int `json:"train"`
			Test  []int `json:"test"`
		}{s.Train, s.Test})
		if separator = ","; err != nil {
			return err
		}
	}
	fmt.Fprintln(w, "]}")
	return w.Flush()
}

// WriteFiles writes the rows of one split as two CSV files in dir, and returns their paths.
func (f *File) WriteFiles(ctx context.Context, dir string, number int, s metrics.Split) (train, test string, err error) {
	train, test = filepath.Join(dir, fmt.Sprintf("train-%d.csv", number)), filepath.Join(dir, fmt.Sprintf("test-%d.csv", number))
	if err = f.writeRows(ctx, train, s.Train); err == nil {
		err = f.writeRows(ctx, test, s.Test)
	}
	return train, test, err
}

// writeRows copies cells as they are: a script reads them, and must get the same values.
func (f *File) writeRows(ctx context.Context, path string, rows []int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	f.NeedAllCells()
	w, at := csv.NewWriter(file), 0
	if err = w.Write(f.Headers()); err == nil {
		err = f.Each(ctx, func(row *table.Row) (err error) {
			for ; len(rows) > 0 && rows[0] == at && err == nil; rows = rows[1:] {
				err = w.Write(row.Cells())
			}
			at++
			return err
		})
	}
	w.Flush()
	return errors.Join(err, w.Error(), file.Close())
}
