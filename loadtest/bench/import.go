package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// importFile sets the CPU of analyzer import beside that of only splitting the file into cells.
// The import has a running engine, whose part is shown apart.
func (b *bench) importFile() {
	const rows = 1_000_000
	content, past := []byte("unit,request,time,value\n"), time.Now().Add(-30*day)
	for i := range rows {
		content = fmt.Appendf(appendID(content, uint64(i/5)), ",r%d,%s,%g\n", i, past.Add(time.Duration(i)*time.Second).UTC().Format(time.RFC3339), float64(i%1000)/8)
	}
	path := filepath.Join(b.dir, "outcomes.csv")
	do(os.WriteFile(path, content, 0o600))
	split := func() float64 {
		before := cpuSeconds(os.Getpid())
		records := must(csv.NewReader(bytes.NewReader(content)).ReadAll())
		check(len(records) == rows+1, "every row must be read")
		return cpuSeconds(os.Getpid()) - before
	}
	var inEngine []float64
	load := func() float64 {
		s := b.serve(fmt.Sprint("import", time.Now().UnixNano()))
		defer s.stop()
		w := attach(s.data)
		defer w.close()
		before := cpuSeconds(w.pid)
		ended := runIn(b.dir, "./analyzer", "import", path, "--type", "outcome", "--name", "purchase", "--data", s.data)
		inEngine = append(inEngine, cpuSeconds(w.pid)-before)
		check(w.count("evenhand.events WHERE name = 'purchase'") == rows, "every row must be there once")
		return (ended.UserTime() + ended.SystemTime()).Seconds()
	}
	seconds := interleave(*rounds, split, load)
	row("a million rows, split by encoding/csv", "%.2f s of CPU", seconds[0])
	row("analyzer import", "%.1f s of CPU, and %.1f s in ClickHouse  %.1f×",
		seconds[1], quantile(inEngine, 0.5), seconds[1]/seconds[0])
}
