package document

import (
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// questionWords has each question in plain words.
var questionWords = map[report.Question]string{
	report.OfSplit:    "Were units split fairly?",
	report.OfVariants: "Did each unit get its variant, unchanged?",
	report.OfRows:     "Are the arms measured on like rows?",
	report.OfViews:    "Do other readings of the data agree?",
	report.OfEvents:   "Did all events arrive?",
	report.OfLeftOut:  "Was little left out?",
	report.OfOutliers: "Does no single unit or cluster decide it?",
}

// Health is a report's checks, as its readers meet them.
type Health struct {
	// Status is the worst of a check.
	Status report.Status
	// Doubts has those that fail, and then those that warn.
	Doubts []Doubt
	// Rest is the one line for all the checks that pass. It is empty where there is no such check.
	Rest string
}

// Doubt is a question that is not well, with its checks that warn or fail. A check of an earlier release has no
// question, and is a Doubt by itself.
type Doubt struct {
	Status   report.Status
	Question report.Question
	Checks   []Check
}

// Check is a health check that warns or fails.
type Check struct {
	// P follows the Name, and the sentence Withholds follows the Message. Either may be empty.
	Name, P, Message, Withholds string
}

// HealthOf gathers a report's checks under their questions.
func HealthOf(r *report.Report) Health {
	h := Health{Status: r.HealthStatus()}
	asked := map[report.Question]int{} // places among the Doubts
	for _, c := range failuresAndWarnings(r) {
		at, found := asked[c.Question]
		if !found || c.Question == "" {
			at = len(h.Doubts)
			asked[c.Question] = at
			h.Doubts = append(h.Doubts, Doubt{Status: c.Status, Question: c.Question})
		}
		h.Doubts[at].Checks = append(h.Doubts[at].Checks, newCheck(c))
	}
	switch {
	case !slices.ContainsFunc(r.Health, passes):
	case len(h.Doubts) == 0:
		h.Rest = "Every check passes."
	default:
		h.Rest = "Every other check passes."
	}
	return h
}

func passes(c report.Check) bool { return c.Status == report.OK }

// failuresAndWarnings has the failures first, and each kind in the order of the questions.
func failuresAndWarnings(r *report.Report) []report.Check {
	rank := func(c report.Check) int {
		place := slices.Index(report.Questions, c.Question)
		if c.Status == report.Fail {
			return place
		}
		return place + len(report.Questions) + 1
	}
	checks := slices.DeleteFunc(slices.Clone(r.Health), passes)
	slices.SortStableFunc(checks, func(a, b report.Check) int { return rank(a) - rank(b) })
	return checks
}

func newCheck(c report.Check) Check {
	shown := Check{Name: c.Check, Message: c.Message}
	if c.P != nil {
		shown.P = " (p " + PValue(*c.P).String() + ")"
	}
	if len(c.Withholds) > 0 {
		shown.Withholds = "Withheld: " + strings.Join(c.Withholds, ", ") + "."
	}
	return shown
}

// Words is the Question as people read it. It is empty where there is none.
func (d Doubt) Words() string { return questionWords[d.Question] }

// WithoutMessages is for readers outside the installation, since a message may show a unit's id.
func (d Doubt) WithoutMessages() Doubt {
	d.Checks = slices.Clone(d.Checks)
	for i := range d.Checks {
		d.Checks[i].Message = ""
	}
	return d
}

// String is the doubt's one line.
func (d Doubt) String() string {
	parts := []string{strings.ToUpper(string(d.Status)), d.Words()}
	for _, c := range d.Checks {
		end := ":"
		if c.Message == "" {
			end = "."
		}
		parts = append(parts, c.Name+c.P+end, c.Message, c.Withholds)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// Questions names those that are not well, for programs.
func (h Health) Questions() (names []string) {
	for _, d := range h.Doubts {
		if d.Question != "" {
			names = append(names, string(d.Question))
		}
	}
	return names
}

func healthSection(r *report.Report) []Section {
	health := HealthOf(r)
	s := Section{Title: "Health"}
	for _, d := range health.Doubts {
		s.Lines = append(s.Lines, d.String())
	}
	if health.Rest != "" {
		s.Lines = append(s.Lines, "ok: "+health.Rest)
	}
	return []Section{s}
}

// healthFacts is all that a Page says of a report that is well.
func healthFacts(r *report.Report, h Health) []Fact {
	switch {
	case h.Status == report.Fail:
		return []Fact{{Label: "Health", Value: "Failing", Detail: "see below"}}
	case h.Status == report.Warn:
		return []Fact{{Label: "Health", Value: report.Plural(len(h.Doubts), "warning"), Detail: "see below"}}
	case h.Rest == "" || r.Units() == 0: // with no units, the checks pass for want of anything to check
		return nil
	}
	return []Fact{{Label: "Health", Value: "Good", Detail: "every check passes"}}
}
