package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// check is a row of the table in checks.go.
type check struct {
	name     string
	question report.Question
	find     func(*facts) observation
	// fine is its message when all is well, unless the observation has one.
	fine string
	// withholds says which metrics a bias keeps from deciding. It is nil for a check that never finds one.
	withholds scope
	// cause and remedy are as in verdict.Hold.
	cause, remedy string
}

// level is how much an observation matters.
type level uint8

const (
	// absent is that of a check which does not apply.
	absent level = iota
	well
	noted
	biased
	broken
)

// observation is what one check found.
type observation struct {
	level level
	p     *float64
	count int
	text  string
	// metrics has those that thoseNamed withholds.
	metrics []string
	// remedy, if any, takes the place of the check's.
	remedy string
	// remark, if any, is added to the verdict's reason.
	remark string
	// losses has what accept-loss can accept.
	losses []report.Loss
}

// counted notes any faults.
func counted(faults int, format string, args ...any) observation {
	if faults == 0 {
		return observation{level: well}
	}
	return observation{level: noted, count: faults, text: fmt.Sprintf(format, args...)}
}

// listed notes any faults that each have a sentence, and adds some advice.
func listed(sentences []string, advice string) observation {
	return counted(len(sentences), "%s", strings.TrimSpace(strings.Join(sentences, " ")+" "+advice))
}

// tested is well, with a p-value unless that is NaN.
func tested(p float64, fine string) observation {
	o := observation{level: well, text: fine}
	if !math.IsNaN(p) {
		o.p = &p
	}
	return o
}

// fewFaults is the share of a whole that faults may have and still be too few to matter.
const fewFaults = 0.01

// beyond raises an observation to a level if its count is over a share of some whole.
func (o observation) beyond(share float64, whole int, raised level) observation {
	if o.level >= noted && float64(o.count) > share*float64(whole) {
		o.level = raised
	}
	return o
}

// ifAmiss keeps a check that few reports need out of all others.
func (o observation) ifAmiss() observation {
	if o.level == well {
		return observation{}
	}
	return o
}

// orFine gives an observation that is well its own message.
func (o observation) orFine(text string) observation {
	if o.level == well {
		o.text = text
	}
	return o
}

// scope picks the metrics that a bias concerns.
type scope func(*verdict.Finding, observation) bool

func everyMetric(*verdict.Finding, observation) bool { return true }

func thoseNamed(f *verdict.Finding, o observation) bool { return slices.Contains(o.metrics, f.Name) }

func guardrails(f *verdict.Finding, _ observation) bool { return f.Role == report.Guardrail }

// ofPredictions picks the model's metrics, and those whose units the predictions choose.
func ofPredictions(f *verdict.Finding, _ observation) bool {
	return f.Kind == report.ModelKind || f.Trigger != ""
}

func labelMetrics(f *verdict.Finding, _ observation) bool { return !f.Traits.Has(known.LabelFree) }

// These say which facts a check needs. Without those it is absent.
var (
	ofUnits           = needing(func(f *facts) bool { return f.arms != nil })
	ofIndependentArms = needing((*facts).hasIndependentArms)
	ofModel           = needing(func(f *facts) bool { return f.hasIndependentArms() && f.task != nil })
	ofAnswers         = needing((*facts).hasAnswersThatWereServed)
	ofShadowTest      = needing((*facts).isShadowTest)
	ofEvents          = needing(func(f *facts) bool { return f.events != nil })
	ofSupply          = needing(func(f *facts) bool { return f.events != nil && f.events.isPresent })
	ofFile            = needing(func(f *facts) bool { return f.file != nil })
)

func (f *facts) hasIndependentArms() bool {
	design := f.plan.Design.Traits()
	return f.arms != nil && !design.SharesUnits && !design.IsAlone
}

func (f *facts) isShadowTest() bool { return f.plan.Design.Traits().ServesControl }

func (f *facts) hasAnswersThatWereServed() bool {
	return (f.hasIndependentArms() || f.isShadowTest()) && f.task != nil
}

func needing(applies func(*facts) bool) func(func(*facts) observation) func(*facts) observation {
	return func(find func(*facts) observation) func(*facts) observation {
		return func(f *facts) observation {
			if !applies(f) {
				return observation{}
			}
			return find(f)
		}
	}
}

// evidence runs the checks.
func (f *facts) evidence() verdict.Evidence {
	e := verdict.Evidence{Plan: f.plan, Findings: f.findings, Views: f.views, Segments: f.allSegments}
	for _, c := range checks {
		f.enter(&e, c, c.find(f))
	}
	return e
}

// enter gives an observation its place. A warning and its hold are made together, here alone, so that no verdict can
// stand beside a warning that casts doubt on it.
func (f *facts) enter(e *verdict.Evidence, c check, o observation) {
	if o.level == absent {
		return
	}
	shown := report.Check{
		Check: c.name, Question: c.question, Status: report.OK, P: o.p, Count: o.count, Message: cmp.Or(o.text, c.fine),
	}
	for _, finding := range f.findings {
		if o.level == biased && c.withholds(finding, o) {
			shown.Withholds = append(shown.Withholds, finding.Name)
		}
	}
	remedy := cmp.Or(o.remedy, c.remedy)
	if f.events != nil {
		remedy = strings.ReplaceAll(remedy, experimentKey, f.events.phase.Experiment.Key)
	}
	if o.level == biased {
		shown.Message += " " + remedy
	}
	switch {
	case o.level == broken:
		shown.Status = report.Fail
	case shown.Withholds != nil, o.level == biased && len(f.findings) == 0:
		shown.Status = report.Warn
		e.Holds = append(e.Holds, verdict.Hold{
			Check: c.name, Metrics: shown.Withholds, Cause: c.cause, Remedy: remedy,
			AwaitsEvents: c.question == report.OfEvents,
		})
	case o.level != well:
		shown.Note = true
	}
	e.Health = append(e.Health, shown)
	if o.remark != "" {
		e.Remarks = append(e.Remarks, o.remark)
	}
	for _, l := range o.losses {
		if c.name != report.LostEvents {
			l.Check = c.name
		}
		e.Losses = append(e.Losses, l)
	}
}
