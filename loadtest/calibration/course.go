package main

import (
	"fmt"
	"maps"
	"os"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// course is a life under way.
type course struct {
	experiment experiments.Experiment
	crowd      *crowd
	changes    []change
	// day counts those that have been lived.
	day int
}

// ending is what came of a life.
type ending struct {
	last        *report.Report
	day         int
	everInvalid bool
	// firstAlarm is the day of the first report with an alarm, or 0.
	firstAlarm int
}

// decision takes a shadow test's preference for the ship or the rollback that it stands for.
func (end ending) decision() report.Decision {
	switch v := end.last.Verdict; {
	case v.Decision != report.Prefer:
		return v.Decision
	case v.Variant == end.last.Control:
		return report.Rollback
	}
	return report.Ship
}

func (end ending) isDecided() bool {
	return end.decision() == report.Ship || end.decision() == report.Rollback
}

func (l life) begin() *course {
	d := l.definition()
	changes, traffic := l.changes()
	d.Traffic = &traffic
	e := must(must(experiments.New(d)).Start(start, start))
	return &course{experiment: e, crowd: newCrowd(l), changes: changes}
}

func (c *course) liveADay() {
	c.crowd.live(c.experiment, c.day)
	c.day++
}

// daysOver counts the days by which the life has outlasted its plan. It is negative until then.
func (c *course) daysOver() float64 {
	phase := must(plan.NewPhase(c.experiment, 1, endOf(c.day)))
	return phase.Days(c.crowd.primaryMetric()) - float64(c.crowd.days)
}

func (c *course) report() *report.Report {
	return reportFrom(c.crowd.store, c.experiment, endOf(c.day), onlyTheVerdict)
}

// makeChanges has the owner do what is due, given the primary's z.
func (c *course) makeChanges(z float64) {
	c.overrideComplainers()
	for i, due := range c.changes {
		if due.step == nil || c.day < due.day || due.bar != 0 && !(z/due.bar > 1) {
			continue
		}
		c.experiment = must(due.step(c.experiment, endOf(c.day)))
		c.changes[i] = change{}
		if due.then != nil {
			c.changes[i] = change{day: c.day + due.then.day, step: due.then.step}
		}
	}
}

// overrideComplainers has the owner give the control to those who have asked for it.
func (c *course) overrideComplainers() {
	if len(c.crowd.complainers) == 0 {
		return
	}
	d := c.experiment.Definition
	d.Overrides = map[string]string{}
	maps.Copy(d.Overrides, c.experiment.Overrides)
	for _, id := range c.crowd.complainers {
		d.Overrides[id] = d.Variants[control].Key
	}
	c.experiment = must(c.experiment.Edit(d, endOf(c.day)))
	c.crowd.complainers = nil
}

// lastReport makes only one report, once the planned days are counted.
func (l life) lastReport() *report.Report {
	c := l.begin()
	for c.liveADay(); c.daysOver() < 0; c.liveADay() {
		c.makeChanges(0)
	}
	return c.report()
}

// patience is how many days past the planned ones an owner goes on reading reports that say continue.
const patience = 4

// run lives until a verdict ends it, reading the report daily.
func (l life) run() (end ending) {
	if l.imported {
		return l.runElsewhere()
	}
	c := l.begin()
	for {
		c.liveADay()
		end.read(c.report(), c.day)
		over := c.daysOver()
		waits := end.last.Verdict.Decision == report.Continue && over < patience
		if end.isDecided() || over >= 0 && !waits || c.day == l.lastDayRead {
			return end
		}
		first := end.last.Metric(l.primaryMetric()).Comparisons["t1"]
		c.makeChanges(float64(first.Diff / first.SE))
	}
}

// runElsewhere lives all the days unread. A month later the experiment is recorded, backdated, and read once.
func (l life) runElsewhere() (end ending) {
	c := l.begin()
	for c.day < l.days {
		c.liveADay()
	}
	c.day += 30
	now := endOf(c.day)
	c.crowd.store.advance(now)
	backdated := must(must(experiments.New(l.definition())).Start(start, now))
	c.experiment = must(backdated.StopAt("", endOf(l.days), now))
	end.read(c.report(), c.day)
	return end
}

func (end *ending) read(r *report.Report, day int) {
	end.last = r
	end.day = day
	end.everInvalid = end.everInvalid || r.Verdict.Decision == report.Invalid
	if r.Verdict.Alarm != nil && end.firstAlarm == 0 {
		end.firstAlarm = day
	}
	if *onlySeed != 0 {
		fmt.Fprintln(os.Stderr, " ", end)
	}
}

func (end ending) String() string {
	verdict := end.last.Verdict
	text := fmt.Sprintf("day %d: %s", end.day, verdict.Decision)
	if verdict.Held {
		text += fmt.Sprint(", held by ", verdict.HeldBy)
	}
	return text + ". " + verdict.Reason
}
