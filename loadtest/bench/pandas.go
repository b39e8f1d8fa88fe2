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
	const name = "pandas merge and scikit-learn"
	if exec.Command(*python, "-c", "import pandas, pyarrow, sklearn").Run() != nil {
		row(name, "not run: give -python one that has pandas, pyarrow and scikit-learn")
		return
	}
	for file, rows := range map[string]string{
		"predictions": "unit, request, variant, value AS score FROM evenhand.events WHERE type = 'prediction'",
		"labels":      "unit, request, toUInt8(value) AS label FROM evenhand.events WHERE name = 'label'",
	} {
		l.exec("INSERT INTO FUNCTION file('%s', Parquet) SELECT %s", filepath.Join(l.data, file+".parquet"), rows)
	}
	cmd, began := exec.Command(*python, "pandas_report.py", l.data), time.Now()
	cmd.Stderr = os.Stderr
	var variants map[string]map[string]float64
	do(json.Unmarshal(must(cmd.Output()), &variants))
	seconds := time.Since(began).Seconds()
	check(len(variants) == 2, "pandas must measure both variants")
	for variant, values := range variants {
		for metric, value := range values {
			check(math.Abs(value-float64(r.Metric(metric).Values[variant].Value)) < 1e-9, "the %s of %s differs from scikit-learn's", metric, variant)
		}
	}
	row(name, "%5.1f s  %.1f× the report  %d MiB", seconds, seconds/ourSeconds, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
}
