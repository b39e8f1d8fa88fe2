package main

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// pandas times pandas_report.py on the same rows, from Parquet files, and holds r's values to its own.
func (l *loaded) pandas(r *report.Report, ourSeconds float64) {
	if !hasPandas() {
		return
	}
	for file, rows := range map[string]string{
		"predictions": "unit, request, variant, value AS score FROM evenhand.events WHERE type = 'prediction'",
		"labels":      "unit, request, toUInt8(value) AS label FROM evenhand.events WHERE name = 'label'",
	} {
		l.exec("INSERT INTO FUNCTION file('%s', Parquet) SELECT %s", filepath.Join(l.data, file+".parquet"), rows)
	}
	seconds, peakMiB := timePandas(l.data, r)
	row("pandas merge and scikit-learn", "%5.1f s  %.1f× the report  %d MiB", seconds, seconds/ourSeconds, peakMiB)
}

func hasPandas() bool {
	has := exec.Command(*python, "-c", "import pandas, pyarrow, sklearn").Run() == nil
	if !has {
		row("pandas and scikit-learn", "not run: give -python one that has pandas, pyarrow and scikit-learn")
	}
	return has
}

// timePandas runs pandas_report.py, and holds r's values to its own.
func timePandas(path string, r *report.Report) (seconds float64, peakMiB int64) {
	cmd, began := exec.Command(*python, "-B", "pandas_report.py", path), time.Now()
	cmd.Stderr = os.Stderr
	var variants map[string]map[string]float64
	do(json.Unmarshal(must(cmd.Output()), &variants))
	seconds = time.Since(began).Seconds()
	check(len(variants) == 2, "pandas must measure both variants")
	for variant, values := range variants {
		for metric, value := range values {
			ours := float64(r.Metric(metric).Values[variant].Value)
			check(math.Abs(value-ours) < 1e-9, "the %s of %s differs from scikit-learn's", metric, variant)
		}
	}
	return seconds, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
}

// compareWithPandas has both read the same file of three million rows, in a process of their own.
func (b *bench) compareWithPandas() {
	if !hasPandas() {
		return
	}
	var rows []scoredRow
	for _, wide := range wideRows(3_000_000) {
		rows = append(rows, wide.scoredRow)
	}
	writeCSV(filepath.Join(b.dir, "scores.csv"), rows)
	writeParquet(filepath.Join(b.dir, "scores.parquet"), rows)
	for _, file := range []string{"scores.csv", "scores.parquet"} {
		const flags = " --unit unit --variant variant --score score --label label --format json --out report.json"
		theirs := func() float64 {
			ours := must(report.Parse(must(os.ReadFile(filepath.Join(b.dir, "report.json")))))
			seconds, _ := timePandas(filepath.Join(b.dir, file), ours)
			return seconds
		}
		seconds := interleave(*rounds, b.analyzerJob(file, b.dir, "compare "+file+flags).seconds, theirs)
		row(file, "%.2f s, and pandas with scikit-learn %.2f s: %.2f×", seconds[0], seconds[1], seconds[0]/seconds[1])
	}
}
