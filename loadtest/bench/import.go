package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// importFile sets the CPU of analyzer import beside that of the first release's. Each has a running engine, whose part is shown apart.
func (b *bench) importFile() {
	const rows = 1_000_000
	content, past := []byte("unit,request,time,value\n"), time.Now().Add(-30*day)
	for i := range rows {
		content = fmt.Appendf(appendID(content, uint64(i/5)), ",r%d,%s,%g\n", i, past.Add(time.Duration(i)*time.Second).UTC().Format(time.RFC3339), float64(i%1000)/8)
	}
	path := filepath.Join(b.dir, "outcomes.csv")
	do(os.WriteFile(path, content, 0o600))
	inEngine := map[*bench][]float64{}
	by := func(release *bench) func() float64 {
		return func() float64 {
			s := release.serve(fmt.Sprint("import", time.Now().UnixNano()))
			defer s.stop()
			w := attach(s.data)
			defer w.close()
			before := cpuSeconds(w.pid)
			ended := runIn(release.dir, "./analyzer", "import", path, "--type", "outcome", "--name", "purchase", "--data", s.data)
			inEngine[release] = append(inEngine[release], cpuSeconds(w.pid)-before)
			check(w.count("evenhand.events WHERE name = 'purchase'") == rows, "every row must be there once")
			return (ended.UserTime() + ended.SystemTime()).Seconds()
		}
	}
	first := b.firstRelease()
	seconds := interleave(*rounds, by(first), by(b))
	row("a million rows, by the first release", "%.1f s of CPU, and %.1f s in ClickHouse", seconds[0], quantile(inEngine[first], 0.5))
	row("analyzer import", "%.1f s of CPU, and %.1f s in ClickHouse  %.2f×", seconds[1], quantile(inEngine[b], 0.5), seconds[1]/seconds[0])
}
