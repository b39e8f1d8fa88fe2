package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/setting"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// fate is what becomes of a row that is not bad.
type fate int

const (
	kept fate = iota
	notEnrolled
	noValue
	noPrediction
	noUnit
	noExperiment
	erased
	fates
)

// record is a row, read.
type record struct {
	event.Event
	fate   fate
	target *target
	// timeFromFlag is set where Time is that of --time.
	timeFromFlag bool
	// identifiedLater is by how much the time in the row's id is later than Time. See table.Moment.
	identifiedLater int64
	// asOutcome is nil unless the row is an outcome that stands for an event of another type.
	asOutcome *event.Event
}

// isBefore reports whether the row is surely from before a time.
func (r *record) isBefore(t time.Time) bool {
	if r.Flags.Has(event.DateOnly) {
		return r.Time <= t.Add(-24*time.Hour).UnixNano()
	}
	return r.Time < t.UnixNano()
}

// each makes a pass over the file. The record is reused, but its event may be kept.
func (f *file) each(ctx context.Context, visit func(*record) error) error {
	var r record
	return f.table.Each(ctx, func(row *table.Row) error {
		r = record{Event: event.Event{Type: f.Type}}
		if err := f.read(row, &r); err != nil {
			return err
		}
		return visit(&r)
	})
}

func (f *file) read(row *table.Row, r *record) error {
	c := &cells{row: row, columns: f.columns}
	if enrolled, present := c.boolean("enrolled"); present && !enrolled {
		r.fate = notEnrolled
		return nil
	}
	if err := f.readName(c, r); err != nil || r.fate != kept {
		return err
	}
	r.Unit, r.Request, r.Item, r.ID = c.id("unit"), c.id("request"), c.id("item"), c.id("id")
	r.Variant, r.Class, r.Phase, r.Period = c.text("variant"), c.class(), c.ordinal("phase"), c.ordinal("period")
	if byRequest := f.ofSource && f.Type == event.Outcome && r.Request != "" && !f.SkipMissingUnit; r.Unit == "" && f.has("unit") && !byRequest {
		if r.fate = noUnit; !f.SkipMissingUnit {
			c.fail("unit", "has no unit id; to leave such rows out, give %s",
				f.spelling().Name(setting.SkipMissingUnit))
		}
		return c.err
	}
	f.readAttributes(c, r)
	switch f.Type {
	case event.Exposure:
		readSegments(row, r)
		readCluster(c, r)
	case event.Prediction:
		f.readScores(c, r)
		f.readPrediction(c, r)
	case event.Outcome:
		f.readOutcome(c, r)
	case event.Alias:
		r.Alias = c.id("alias")
		if r.Alias == "" || r.Alias == r.Unit {
			r.fate = noValue
		}
	}
	if r.fate == kept {
		f.readTime(c, r)
	}
	if r.fate == kept && f.units != nil {
		f.takeUnit(c, r)
	}
	if c.err != nil || r.fate != kept {
		return c.err
	}
	if err := f.validate(row, r); err != nil {
		return err
	}
	if _, _, standsForOne := event.ParseTurnedAway(r.Name); standsForOne {
		r.asOutcome = new(r.Event)
		r.RecogniseTurnedAway()
	}
	return nil
}

// readName finds the row's experiment or outcome. A flag must agree with a column,
// so that a file of several is never imported as one.
func (f *file) readName(c *cells, r *record) (err error) {
	if f.typeColumn != nil {
		if t := event.ParseType(c.row.Text(f.typeColumn)); t != 0 && t != f.Type {
			return f.errOtherType(c.row, t)
		}
	}
	r.target = f.named
	field := f.Type.NameField()
	if field == "" {
		return nil
	}
	flag, givenBy := f.Experiment, setting.Experiment
	if f.Type == event.Outcome {
		flag, givenBy = f.Name, setting.Outcome
	}
	r.Name = cmp.Or(c.text(field), flag)
	if flag != "" && r.Name != flag {
		c.fail(field, "%.60q differs from %s; drop the %s to take each row's own, or give %s to leave the column out",
			r.Name, f.spelling().With(givenBy, flag), f.spelling().Noun(), f.spelling().NoColumn(field))
	}
	if flag == "" && f.Type != event.Outcome && f.view.Find(r.Name) != nil {
		r.target, err = f.target(r.Name)
	} else if f.ofSource && flag == "" && f.Type != event.Outcome && r.Name != "" {
		r.fate = noExperiment // a team's log has experiments that nobody analyses here
	}
	return cmp.Or(c.err, err)
}

func (f *file) errOtherType(row *table.Row, found event.Type) error {
	remedy := "import each type from a file of its own"
	if f.ofSource {
		remedy = "give each type a source of its own"
	}
	return row.Errorf(f.typeColumn, "is %s, but %s is %s; %s", found, f.spelling().Name(setting.Type), f.Type, remedy)
}

func readSegments(row *table.Row, r *record) {
	for _, s := range r.target.segments {
		if value := row.Text(s.column); value != "" {
			r.Attributes = append(r.Attributes, event.Attribute{Name: s.name, Value: event.SegmentValue(value)})
		}
	}
}

func readCluster(c *cells, r *record) {
	if column := r.target.cluster; column != nil && !c.row.Missing(column) {
		var err error
		r.Cluster, err = c.row.ID(column)
		c.keep(err)
	}
}

func (f *file) readPrediction(c *cells, r *record) {
	var scored, listed bool
	r.Value, scored = c.number("score")
	r.Items, listed = c.list("items")
	r.Teams = c.teams()
	positive, decided := c.boolean("positive")
	shadow, _ := c.boolean("shadow")
	censored, _ := c.boolean("censored")
	fallback, _ := c.boolean("fallback")
	r.Flags = event.HasValue.If(scored) | event.HasItems.If(listed) | event.HasPositive.If(decided) |
		event.Positive.If(positive) | event.Shadow.If(shadow) | event.Censored.If(censored) | event.Fallback.If(fallback)

	needed := r.target.predictionField()
	switch {
	case needed != "" && !f.answers(needed): // validate says so
	case needed == "score" && !scored, needed == "class" && r.Class == "", needed == "items" && !listed,
		!r.HasAnswer() && r.Request == "":
		r.fate = noValue
	}
}

func (f *file) readOutcome(c *cells, r *record) {
	r.Value, r.Flags = *cmp.Or(f.Value, new(1.0)), event.HasValue.If(f.has("value") || !f.has("class"))
	// Beside a number that may be its amount, an outcome with no value is not taken to be of 1.
	r.Flags |= event.NoAmount.If(f.Value == nil && !f.has("value", "class") && hasNumber(r.Attributes))
	present := !f.has("class") || r.Class != ""
	if f.has("value") {
		r.Value, present = c.number("value")
	}
	if !present {
		r.fate = noValue
	} else if p, sampled := c.number("probability"); sampled {
		if err := r.SetProbability(p); err != nil {
			c.fail("probability", "%s", event.AsError(err).Message)
		}
	}
}

func hasNumber(attributes []event.Attribute) bool {
	return slices.ContainsFunc(attributes, func(a event.Attribute) bool {
		_, isAmount := event.Amount(a.Value)
		return isAmount && a.Value != "true" && a.Value != "false"
	})
}

func (f *file) readTime(c *cells, r *record) {
	when := c.time("time", r.target.zone)
	if when.at == 0 {
		when = r.target.defaultTime
		r.timeFromFlag = true
	}
	if when.at == 0 {
		c.fail("time", "has no time; fill it in, or give %s for such rows", f.spelling().Name(setting.Time))
	}
	r.Time = when.at
	r.identifiedLater = when.identifying - when.at
	r.Flags |= event.DateOnly.If(when.isDate)
	r.Received = c.time(receivedField, r.target.zone).at
}

func (f *file) validate(row *table.Row, r *record) error {
	err := r.Validate(f.now)
	if err == nil {
		_, err = f.view.Admit(&r.Event)
	}
	if err == nil {
		err = cmp.Or(f.checkTask(r), f.checkCluster(r))
	}
	fault, ok := errors.AsType[*event.Error](err)
	if !ok {
		return err
	}
	if column := f.columns.of(fault.Field); column != nil {
		return row.Errorf(column, "%s", fault.Message)
	}
	return row.Errorf(nil, "%w", fault)
}
