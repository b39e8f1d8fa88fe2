// Package document turns a report into all that its readers see: sections of sentences, typed cells and charts.
// Every choice of what to show is made here. Package render only writes a Document out, in each format.
//
// Start with contents.go, which lists the sections, and row.go, which gives each metric's figures their cells.
package document

import (
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Document is a report, ready to be written out.
type Document struct {
	// Title is the name of the experiment or file. Heading adds the phase, version and time.
	Title, Heading string
	Description    string
	// Summary stands above the sections on a Page.
	Summary  Summary
	sections []Section
}

// Medium is a kind of output, or a set of them.
type Medium uint8

// The media.
const (
	// Brief is the terminal and Markdown, by default. It shows the sentences and Table of the sections that most
	// readers need.
	Brief Medium = 1 << iota
	// Full is the same, with every section.
	Full
	// Page is HTML. It shows a section's Drawings too.
	Page
	// Sheet is CSV. It has only a section's Rows.
	Sheet

	// Prose is the terminal and Markdown, at either length.
	Prose = Brief | Full
)

// Section is one part of a report, or of a command's result. Any field may be empty.
type Section struct {
	Title string
	// Lines come before the Table, and Notes after it.
	Lines []string
	Table Table
	Notes []string
	Drawings
	// Rows are the figures behind the section, for programs.
	Rows []Row
	// Folded starts the section closed, under its title, where the medium can do that.
	Folded bool
	// notIn has the media that leave the section out.
	notIn Medium
}

// Drawings are the parts of a section that only a Page can show.
type Drawings struct {
	Differences *Differences
	Charts      []Chart
	Schedule    *Schedule
	Matrices    []Matrix
}

// Of makes the document of a report.
func Of(r *report.Report) *Document {
	d := &Document{Title: r.Experiment, Heading: r.Experiment, Description: r.Description, Summary: summarise(r)}
	if r.Phase > 0 {
		d.Heading += fmt.Sprintf(", phase %d, version %d, as of %s", r.Phase, r.Version, utcMinute(r.AsOf))
	}
	for _, entry := range contents {
		d.sections = append(d.sections, entry.sections(r)...)
	}
	return d
}

// Sections returns, in order, those that have something to show in a medium.
func (d *Document) Sections(medium Medium) (shown []Section) {
	for _, s := range d.sections {
		if s.ShowsIn(medium) {
			shown = append(shown, s)
		}
	}
	return shown
}

// Rows returns those of every section of the Sheet. The report's own metrics come first.
func (d *Document) Rows() []Row {
	var own, others []Row
	for _, s := range d.Sections(Sheet) {
		for _, row := range s.Rows {
			if row.Segment == "" {
				own = append(own, row)
			} else {
				others = append(others, row)
			}
		}
	}
	return slices.Concat(own, others)
}

// ShowsIn reports whether the section has anything for one medium. A title and notes alone are nothing.
func (s Section) ShowsIn(medium Medium) bool {
	hasText := len(s.Lines) > 0 || len(s.Table.Rows) > 0
	hasDrawings := s.Differences != nil || len(s.Charts) > 0 || s.Schedule != nil || len(s.Matrices) > 0
	switch {
	case s.notIn&medium != 0:
		return false
	case medium == Sheet:
		return len(s.Rows) > 0
	case medium == Page:
		return hasText || hasDrawings
	}
	return hasText
}

// only returns the section, kept to some media.
func (s Section) only(media Medium) Section {
	s.notIn |= ^media
	return s
}

// keptTo returns the sections, each kept to some media.
func keptTo(media Medium, sections []Section) (kept []Section) {
	for _, s := range sections {
		kept = append(kept, s.only(media))
	}
	return kept
}

// further returns the section, put one step away: out of the Brief, and folded on a Page.
func (s Section) further() Section {
	s.Folded = true
	return s.only(^Brief)
}

func utcMinute(t time.Time) string { return t.UTC().Format(time.DateOnly + " 15:04 UTC") }
