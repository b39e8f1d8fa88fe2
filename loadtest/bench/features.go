package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/daily"
)

// job is one thing that users do, through the interface that they call.
type job struct {
	name    string
	seconds func() float64
}

func timed(name string, work func()) job {
	return job{name, func() float64 {
		began := time.Now()
		work()
		return time.Since(began).Seconds()
	}}
}

// atTwoSizes times the same jobs on an input and on ten times that.
func atTwoSizes(small, large []job) {
	for i, j := range small {
		seconds := interleave(min(*rounds, 3), j.seconds, large[i].seconds)
		row(j.name, "%7.3f s %7.3f s %5.1f×", seconds[0], seconds[1], seconds[1]/seconds[0])
	}
}

// analyzerJob takes arguments with spaces between.
func (b *bench) analyzerJob(name, dir, arguments string) job {
	return timed(name, func() { runIn(dir, filepath.Join(b.dir, "analyzer"), strings.Fields(arguments)...) })
}

// notebookJobs is empty without pandas. Each call is timed within Python, once that has loaded its libraries.
func (b *bench) notebookJobs(input string, calls ...string) (jobs []job) {
	if exec.Command(*python, "-c", "import pandas, polars, pyarrow, xxhash").Run() != nil {
		return nil
	}
	for _, call := range calls {
		jobs = append(jobs, job{"notebook: " + call, func() float64 {
			cmd := exec.Command(*python, "-B", "notebook_calls.py", call, input)
			cmd.Env = append(os.Environ(), "PYTHONPATH=../../sdk/python", "PATH="+b.dir)
			cmd.Stderr = os.Stderr
			return must(strconv.ParseFloat(strings.TrimSpace(string(must(cmd.Output()))), 64))
		}})
	}
	return jobs
}

func (b *bench) fileFeatures() { atTwoSizes(b.fileJobs(100_000), b.fileJobs(1_000_000)) }

func (b *bench) fileJobs(count int) (jobs []job) {
	dir, rows := must(os.MkdirTemp(b.dir, "files")), wideRows(count)
	writeCSV(dir+"/rows.csv", rows)
	writeGzipOf(dir + "/rows.csv")
	writeJSONLines(dir+"/rows.jsonl", rows)
	writeParquet(dir+"/rows.parquet", rows)
	writeWorkbook(dir+"/rows.xlsx", rows[:count/10])
	writeJSONLines(dir+"/vectors.jsonl", vectorRows(count/10))
	writeTREC(dir, rows)
	writeCOCO(dir, count/200)
	const (
		arms   = " --unit unit --variant variant"
		csv    = "compare rows.csv" + arms
		binary = " --score score --label label --primary auc"
	)
	for _, j := range [][2]string{
		{"compare, binary", csv + binary},
		{"  from CSV in gzip", "compare rows.csv.gz" + arms + binary},
		{"  from JSON Lines", "compare rows.jsonl" + arms + binary},
		{"  from Parquet", "compare rows.parquet" + arms + binary},
		{"  from Excel, a tenth of the rows", "compare rows.xlsx" + arms + binary},
		{"  by date and a segment", csv + binary + " --date time --segment country"},
		{"  two models, paired", "compare rows.csv --unit unit --score rival" + binary},
		{"  labels in another file", csv + binary + " --truth rows.parquet --request request --item item"},
		{"compare, multiclass", csv + " --task multiclass --score answer --label class"},
		{"compare, regression", csv + " --task regression --score guess --label amount"},
		{"compare, ranking", csv + " --task ranking --request request --item item --score score --label label"},
		{"  from TREC", "compare old.run new.run --input trec --truth qrels"},
		{"compare, embedding, a tenth", "compare vectors.jsonl --task embedding --label truth --score old --score new"},
		{"compare, business metrics", csv + " --metric amount --metric label:any --metric amount:p95 --metric label/amount"},
		{"detect, an image for 200 rows", "detect --truth truth.json old.json new.json --primary map"},
		{"split", "split rows.csv --method kfold:10 --unit unit --stratify label --out folds.csv"},
	} {
		jobs = append(jobs, b.analyzerJob(j[0], dir, j[1]))
	}
	for _, file := range []string{"rows.csv", "rows.parquet"} {
		jobs = append(jobs, job{"import " + file, func() float64 {
			s := b.serve(fmt.Sprint("import", time.Now().UnixNano()))
			defer s.stop()
			const outcomes = " --type outcome --name purchase --column value=amount --data "
			return b.analyzerJob("", dir, "import "+file+outcomes+s.data).seconds()
		}})
	}
	return append(jobs, b.notebookJobs(dir+"/rows.parquet", "compare-pandas", "compare-polars")...)
}

func (b *bench) liveFeatures() {
	var jobs [][]job
	for _, units := range []int{20_000, 200_000} {
		const attributes = `map('country', concat('"country-', toString(number % 11), '"'))`
		l := b.loadTraffic(traffic{units: units, attributes: attributes, from: time.Now().Add(-time.Minute)})
		defer l.close()
		jobs = append(jobs, b.liveJobs(l))
	}
	atTwoSizes(jobs[0], jobs[1])
}

func (b *bench) liveJobs(l *loaded) (jobs []job) {
	for _, j := range [][2]string{
		{"report", "report fraud"},
		{"  by an attribute", "report fraud --by country"},
		{"power", "power fraud --lift 0.01"},
		{"export units", "export fraud --rows units --out rows.csv"},
		{"export predictions", "export fraud --rows predictions --out rows.csv"},
		{"  to Parquet", "export fraud --rows predictions --out rows.parquet"},
		{"export outcomes", "export fraud --rows outcomes --out rows.csv"},
		{"export errors", "export fraud --rows errors --out rows.csv"},
	} {
		jobs = append(jobs, b.analyzerJob(j[0], b.dir, j[1]+" --data "+l.data))
	}
	const page = "/experiments/fraud"
	jobs = append(jobs, timed("a report over HTTP", func() { l.call(http.MethodPost, "/v1"+page+"/reports", "") }))
	for _, path := range []string{"", "/events", "/groups", "/groups?by=country", "/rows?rows=units"} {
		jobs = append(jobs, timed("page "+page+path, func() { l.call(http.MethodGet, page+path, "") }))
	}
	return append(jobs, b.notebookJobs(l.url, "report", "rows-pandas", "rows-polars")...)
}

func (b *bench) manyExperiments() {
	var jobs [][]job
	for _, experiments := range []int{20, 200} {
		c := b.clocked(fraudDefinition)
		defer c.close()
		jobs = append(jobs, c.jobsAmong(experiments))
	}
	atTwoSizes(jobs[0], jobs[1])
}

// jobsAmong gives each experiment 1,000 units of its own. All read outcomes of the same names, as a company's do.
func (c *clocked) jobsAmong(experiments int) []job {
	const units = 1000
	call := func(method, path, body string) { must(c.client.Do(context.Background(), method, path, []byte(body))) }
	call(http.MethodPut, "/v1/metrics/revenue", `{"kind":"sum","outcome":"purchase"}`)
	keys := []string{"fraud"}
	for i := 1; i < experiments; i++ {
		keys = append(keys, fmt.Sprint("fraud-", i))
		call(http.MethodPut, "/v1/experiments/"+keys[i], fraudDefinition)
		call(http.MethodPost, "/v1/experiments/"+keys[i]+"/start", "")
	}
	c.after(day)
	c.settle(c.insert(traffic{units: units * experiments, experiments: keys, from: c.start, span: day - time.Minute}))
	days := 0
	jobs := []job{timed("the daily job", func() {
		days++
		c.after(time.Duration(days) * day)
		do(c.Daily(daily.Webhook{}).Once(context.Background()))
		check(len(must(c.Reporter.Archive.Names(context.Background(), keys[experiments-1], 1))) == days, "a report is due")
	})}
	const page = "/experiments/fraud"
	for _, path := range []string{
		"/", "/new", "/library", "/results", "/sources",
		page + "/reports", page + "/edit", page + "/history", page + "/reweight", page + "/explain?unit=u",
	} {
		jobs = append(jobs, timed("page "+path+", 100 times", func() {
			for range 100 {
				call(http.MethodGet, path, "")
			}
		}))
	}
	return jobs
}
