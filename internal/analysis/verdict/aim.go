package verdict

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// aim is what an experiment sets out to show. The rules are the same for each aim, and the words differ.
type aim interface {
	// decisive and notShown say what the primary's interval shows.
	decisive(sentences) string
	notShown(sentences) string
	// tooFewUnits says that an arm is too small to decide, in words that follow a metric's name. It may be empty, and
	// the usual words then serve.
	tooFewUnits(units, least int) string
	// winning returns two ways to go on after "would": that of a final look, and that of more units.
	winning(treatment string) (ofLook, ofUnits string)
	// finish completes a report that has its verdict.
	finish(Evidence, *report.Report)
}

func aimOf(p *plan.Plan) aim {
	switch design := p.Design.Traits(); {
	case design.Blends:
		return preference{}
	case design.ServesControl:
		return betterAnswers{}
	}
	return lift{}
}

// lift is the usual aim: to show a gain, and no harm, from serving a treatment.
type lift struct{}

func (lift) decisive(s sentences) string {
	return fmt.Sprintf("%s is %s than %s on %s (%s).", s.treatment(), s.Signal, s.control(), s.name, s.figures())
}

func (lift) notShown(s sentences) string {
	return fmt.Sprintf("%s is not shown to be better or worse on %s (%s).", s.treatment(), s.name, s.figures())
}

func (lift) tooFewUnits(int, int) string { return "" }

func (lift) winning(string) (ofLook, ofUnits string) { return "ship it", "make it ship" }

func (lift) finish(e Evidence, r *report.Report) { e.addPlainTerms(r) }

// preference is the aim of a blend, which shows whose items units favour. That is neither a gain nor a harm.
type preference struct{}

func (preference) decisive(s sentences) string {
	preferred, other := s.treatment(), s.control()
	if s.Signal == report.Worse {
		preferred, other = other, preferred
	}
	return fmt.Sprintf("%s is preferred to %s (%s).", preferred, other, s.figures())
}

func (preference) notShown(s sentences) string {
	return fmt.Sprintf("Neither ranker is shown to be preferred (%s).", s.figures())
}

func (preference) tooFewUnits(units, least int) string {
	return fmt.Sprintf("needs %d units that gave a ranker credit, and has %d.", least, units)
}

func (preference) winning(treatment string) (ofLook, ofUnits string) {
	return "prefer " + treatment, "prefer " + treatment
}

func (preference) finish(e Evidence, r *report.Report) {
	const noLift = " A preference is not a lift: "
	e.prefer(&r.Verdict, noLift+"confirm it with an A/B test before you ship.",
		noLift+"if you still believe in "+e.Variants[1].Key+", confirm it with an A/B test.")
}

// betterAnswers is the aim of a shadow test, which shows whose model is the better one on what the control brought
// about. Nobody has been served it.
type betterAnswers struct{ lift }

func (betterAnswers) winning(treatment string) (ofLook, ofUnits string) {
	return preference{}.winning(treatment)
}

func (betterAnswers) finish(e Evidence, r *report.Report) {
	e.addPlainTerms(r)
	var losers []string
	for _, v := range e.Variants {
		if arm, isJudged := r.Verdict.Arms[v.Key]; isJudged {
			arm.Unserved = true
			r.Verdict.Arms[v.Key] = arm
		}
		if r.Verdict.Arms[v.Key].Decision == report.Drop {
			losers = append(losers, v.Key)
		}
	}
	next := " Nobody has been served it yet. Try it on a few units: choose Start a canary in the console, " +
		`or restart with {"design": null, "traffic": 0.05}`
	if losers != nil {
		next += " and variants that leave out " + english.WordSeries(losers, "and")
	}
	e.prefer(&r.Verdict, next+".", "")
}

// prefer turns a ship or a rollback into the preference that it stands for, and ends the reason with what to do next.
func (e Evidence) prefer(v *report.Verdict, ifTreatment, ifControl string) {
	switch v.Decision {
	case report.Ship:
		v.Decision = report.Prefer
		v.Reason += ifTreatment
	case report.Rollback:
		v.Decision = report.Prefer
		v.Variant = e.Variants[0].Key
		v.Reason += ifControl
	}
	for key, arm := range v.Arms {
		if arm.Decision == report.Ship {
			arm.Decision = report.Prefer
			v.Arms[key] = arm
		}
	}
}
