package main

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// scoredRow is the least that a binary model is compared on.
type scoredRow struct {
	Unit    string  `json:"unit"    parquet:"unit"`
	Variant string  `json:"variant" parquet:"variant,dict"`
	Score   float64 `json:"score"   parquet:"score"`
	Label   int     `json:"label"   parquet:"label"`
}

// wideRow has columns for every task of a table.
type wideRow struct {
	scoredRow
	Request string  `json:"request" parquet:"request"`
	Item    string  `json:"item"    parquet:"item"`
	Time    string  `json:"time"    parquet:"time"`
	Country string  `json:"country" parquet:"country,dict"`
	Rival   float64 `json:"rival"   parquet:"rival"`
	Class   string  `json:"class"   parquet:"class,dict"`
	Answer  string  `json:"answer"  parquet:"answer,dict"`
	Amount  float64 `json:"amount"  parquet:"amount"`
	Guess   float64 `json:"guess"   parquet:"guess"`
}

func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }

// wideRows come in no order. A unit has two requests, of five items each.
func wideRows(count int) []wideRow {
	random := rand.New(rand.NewPCG(uint64(count), 1))
	start := time.Now().Add(-20 * day).UTC()
	rows := make([]wideRow, count)
	for at, i := range random.Perm(count) {
		unit, risk, class, amount := i/10, random.Float64(), random.IntN(20), 30*random.ExpFloat64()
		rows[at] = wideRow{
			scoredRow: scoredRow{
				Unit: fmt.Sprintf("user-%09d", unit), Variant: []string{"control", "treatment"}[unit%2],
				Score: rounded(0.7*risk + 0.3*random.Float64()),
			},
			Request: fmt.Sprint("request-", i/5), Item: fmt.Sprint("item-", i%5+5*random.IntN(2000)),
			Time:    start.Add(time.Duration(unit/2%14*86400+i%10) * time.Second).Format(time.RFC3339),
			Country: fmt.Sprint("country-", unit/2%11), Rival: rounded(0.6*risk + 0.4*random.Float64()),
			Class: fmt.Sprint("class-", class), Answer: fmt.Sprint("class-", max(0, class-random.IntN(2))),
			Amount: rounded(amount), Guess: rounded(amount + 5*random.NormFloat64()),
		}
		if random.Float64() < risk*risk*risk {
			rows[at].Label = 1
		}
	}
	return rows
}

// vectorRow has vectors of 32 numbers.
type vectorRow struct {
	Truth []float64 `json:"truth"`
	Old   []float64 `json:"old"`
	New   []float64 `json:"new"`
}

func vectorRows(count int) []vectorRow {
	random := rand.New(rand.NewPCG(uint64(count), 2))
	rows := make([]vectorRow, count)
	for i := range rows {
		for range 32 {
			x, r := random.NormFloat64(), &rows[i]
			r.Truth = append(r.Truth, rounded(x))
			r.Old = append(r.Old, rounded(x+random.NormFloat64()))
			r.New = append(r.New, rounded(x+random.NormFloat64()))
		}
	}
	return rows
}

func writeFile(path string, write func(io.Writer)) {
	file := must(os.Create(path))
	buffered := bufio.NewWriter(file)
	write(buffered)
	do(buffered.Flush())
	do(file.Close())
}

// eachRecord gives the header, and then each row.
func eachRecord[Row any](rows []Row, visit func([]any)) {
	var header []any
	var places [][]int
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		if !field.Anonymous {
			header, places = append(header, field.Tag.Get("json")), append(places, field.Index)
		}
	}
	visit(header)
	for _, row := range rows {
		var cells []any
		for _, place := range places {
			cells = append(cells, reflect.ValueOf(row).FieldByIndex(place).Interface())
		}
		visit(cells)
	}
}

func writeCSV[Row any](path string, rows []Row) {
	writeFile(path, func(w io.Writer) {
		records := csv.NewWriter(w)
		eachRecord(rows, func(cells []any) {
			texts := make([]string, len(cells))
			for i, cell := range cells {
				texts[i] = fmt.Sprint(cell)
			}
			do(records.Write(texts))
		})
		records.Flush()
	})
}

func writeGzipOf(path string) {
	writeFile(path+".gz", func(w io.Writer) {
		packed := must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		must(packed.Write(must(os.ReadFile(path))))
		do(packed.Close())
	})
}

func writeJSONLines[Row any](path string, rows []Row) {
	writeFile(path, func(w io.Writer) {
		lines := json.NewEncoder(w)
		for _, row := range rows {
			do(lines.Encode(row))
		}
	})
}

func writeParquet[Row any](path string, rows []Row) {
	do(parquet.WriteFile(path, rows, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<20)))
}

func writeWorkbook[Row any](path string, rows []Row) {
	book := excelize.NewFile()
	sheet := must(book.NewStreamWriter("Sheet1"))
	line := 0
	eachRecord(rows, func(cells []any) {
		line++
		do(sheet.SetRow(fmt.Sprint("A", line), cells))
	})
	do(sheet.Flush())
	do(book.SaveAs(path))
	do(book.Close())
}

// writeTREC writes two runs and their qrels.
func writeTREC(dir string, rows []wideRow) {
	for name, line := range map[string]func(wideRow) string{
		"old.run": func(r wideRow) string { return fmt.Sprint(r.Request, " Q0 ", r.Item, " 0 ", r.Rival, " old") },
		"new.run": func(r wideRow) string { return fmt.Sprint(r.Request, " Q0 ", r.Item, " 0 ", r.Score, " new") },
		"qrels":   func(r wideRow) string { return fmt.Sprint(r.Request, " 0 ", r.Item, " ", r.Label) },
	} {
		writeFile(dir+"/"+name, func(w io.Writer) {
			for _, row := range rows {
				fmt.Fprintln(w, line(row))
			}
		})
	}
}

// writeCOCO writes the truth of some images, with seven objects each, and two detectors' 20 boxes for each.
func writeCOCO(dir string, images int) {
	type object = map[string]any
	random := rand.New(rand.NewPCG(uint64(images), 3))
	var listed, objects []object
	found := map[string][]object{}
	for image := range images {
		listed = append(listed, object{"id": image})
		for i := range 20 {
			x, y, category := random.IntN(500), random.IntN(500), random.IntN(80)
			if i < 7 {
				objects = append(objects, object{"image_id": image, "category_id": category, "bbox": []int{x, y, 60, 60}})
			}
			for _, name := range []string{"old.json", "new.json"} {
				box := []int{x + random.IntN(15), y + random.IntN(15), 60, 60}
				found[name] = append(found[name],
					object{"image_id": image, "category_id": category, "bbox": box, "score": rounded(random.Float64())})
			}
		}
	}
	do(os.WriteFile(dir+"/truth.json", must(json.Marshal(object{"images": listed, "annotations": objects})), 0o600))
	for name, boxes := range found {
		do(os.WriteFile(dir+"/"+name, must(json.Marshal(boxes)), 0o600))
	}
}
