package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

const (
	zipMagic = "PK\x03\x04"
	// A workbook is held in memory as it is stored, and unpacked into the temporary folder.
	maxWorkbookBytes, maxUnpackedBytes = 256 << 20, 2 << 30
)

// sheet is where a table lies in a workbook.
type sheet struct {
	name string
	// from1904 is set where its days count from then.
	from1904 bool
}

// openSheets returns those that are asked for, or else the visible ones that seem to hold the table.
func openSheets(name string, o Options, s *source) (tables []*Table, err error) {
	if s.size > maxWorkbookBytes {
		return nil, fmt.Errorf("%s: a workbook may have 256 MiB; save the sheet as CSV", name)
	}
	book, err := excelize.OpenReader(io.NewSectionReader(s.file, 0, s.size), excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnpackedBytes})
	if err != nil {
		return nil, fmt.Errorf("%s: is a zip archive that cannot be read as an .xlsx workbook (%w); give CSV, TSV, JSON Lines or Parquet, plain or with gzip", name, err)
	}
	defer book.Close()
	properties, _ := book.GetWorkbookProps() // without them, days count from 1900
	names := o.sheets
	if names == nil {
		names = slices.DeleteFunc(book.GetSheetList(), func(name string) bool { visible, _ := book.GetSheetVisible(name); return !visible })
	}
	o.delimiter = ","
	for _, sheetName := range names {
		if index, _ := book.GetSheetIndex(sheetName); index < 0 {
			return nil, errors.Join(fmt.Errorf("%s has no sheet %q; its sheets are %q", name, sheetName, book.GetSheetList()), CloseAll(tables))
		}
		t := &Table{name: name + ", sheet " + sheetName, options: o, sheet: &sheet{sheetName, properties.Date1904 != nil && *properties.Date1904}}
		if err := t.open(func() (*source, error) { return sheetAsCSV(s, book, sheetName) }); err == nil {
			tables = append(tables, t)
		} else if !errors.Is(err, errEmpty) || o.sheets != nil {
			return nil, errors.Join(err, CloseAll(tables))
		}
	}
	if len(tables) == 0 {
		return nil, fmt.Errorf("%s: is a zip archive with no visible sheet that holds anything", name)
	}
	return withoutOtherSheets(tables, o), nil
}

// withoutOtherSheets passes over those that have none of the expected columns, such as a cover.
func withoutOtherSheets(all []*Table, o Options) (kept []*Table) {
	fits := func(t *Table) bool { return slices.ContainsFunc(o.Expect, t.Has) }
	first := slices.IndexFunc(all, fits)
	if first < 0 || o.sheets != nil {
		return all
	}
	for _, t := range all {
		if fits(t) {
			kept = append(kept, t)
		} else {
			all[first].assume("The sheet %q was passed over: it has none of the columns.", t.sheet.name)
			_ = t.Close() // it was only a copy
		}
	}
	return kept
}

// sheetAsCSV gives each row one line, so that messages have the sheet's own numbers. Cells are as they are stored, not as they are shown.
func sheetAsCSV(s *source, book *excelize.File, name string) (*source, error) {
	merged, err := findMerged(s, name)
	if err != nil {
		return nil, err
	}
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return spillFrom(func(file io.Writer) error {
		out, width, oneLine := csv.NewWriter(file), 1, strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")
		for row := 1; rows.Next(); row++ {
			cells, err := rows.Columns()
			if err != nil {
				return err
			}
			cells = merged.fill(row, cells)
			for i, cell := range cells {
				cells[i] = oneLine.Replace(cell)
			}
			width = max(width, len(cells))
			if err := out.Write(append(cells, make([]string, width-len(cells))...)); err != nil {
				return err
			}
		}
		out.Flush()
		return errors.Join(out.Error(), rows.Error())
	})
}

// stampOf reads the serial number under which a sheet keeps a date.
func (s *sheet) stampOf(text string) (stamp, error) {
	serial, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return stamp{}, errSerial
	}
	at, err := excelize.ExcelDateToTime(serial, s.from1904)
	return stamp{at: at.Round(time.Millisecond), local: true}, err
}

// Sheet is the name of the table's sheet, or empty.
func (t *Table) Sheet() string {
	if t.sheet == nil {
		return ""
	}
	return t.sheet.name
}
