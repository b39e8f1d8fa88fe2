// Package checkup is the shape of what assign doctor finds. Each part of an installation examines itself.
package checkup

import (
	"fmt"
	"time"
)

// Level says how bad a finding is.
type Level string

// The levels. With a Fault, data can be lost or reports cannot be made.
const (
	OK      Level = "ok"
	Warning Level = "warn"
	Fault   Level = "FAULT"
)

// Finding says what is so and, unless all is well, what to do.
type Finding struct {
	Level   Level
	Subject string
	Message string
}

// Findings are gathered in the order in which they are shown.
type Findings []Finding

// Add appends one.
func (f *Findings) Add(level Level, subject, format string, args ...any) {
	*f = append(*f, Finding{level, subject, fmt.Sprintf(format, args...)})
}

// MaxSkew is how far an outcome may be dated before its exposure and still count.
const MaxSkew = 5 * time.Second

// AddClock compares this machine's clock with another, which was read at some moment since asked.
func (f *Findings) AddClock(whose string, theirs, asked time.Time) {
	if off := max(asked.Sub(theirs), time.Until(theirs), 0); off > MaxSkew {
		f.Add(Fault, "clocks", "%s is %s off this machine's clock. Run NTP on every machine.", whose, off.Round(time.Second))
	} else {
		f.Add(OK, "clocks", "%s agrees with this machine's clock.", whose)
	}
}

// AddDisk wants a tenth of a disk free, or 20 GiB of a large one.
func (f *Findings) AddDisk(what string, free, total uint64) {
	const gib = 1 << 30
	level, advice := OK, ""
	switch {
	case free < gib/8:
		level, advice = Fault, " Make room."
	case free < min(total/10, 20*gib):
		level, advice = Warning, " Make room, or keep fewer events with analyzer retain."
	}
	f.Add(level, "disk", "%s has %.1f of %.1f GiB free.%s", what, float64(free)/gib, float64(total)/gib, advice)
}
