package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// column has one of its three functions. Empty text and NaN are missing values, and a time is in Unix nanoseconds.
type column struct {
	name   string
	text   func(*subject) string
	number func(*subject) float64
	time   func(*subject) int64
	// spells is set where the text is that of a boolean or an integer, which a format may have a type for.
	spells scan.ValueKind
}

type columns []column

// add gives a name that is taken a prefix, which says what kind of column it is.
func (all *columns) add(prefix string, c column) {
	for slices.ContainsFunc(*all, func(other column) bool { return other.name == c.name }) {
		c.name = prefix + "." + c.name
	}
	*all = append(*all, c)
}

func sharedColumns(p *plan.Phase) *columns {
	all := columns{{name: "unit", text: func(s *subject) string { return s.id }}, {name: "variant", text: func(s *subject) string {
		switch {
		case s.answer != nil:
			return p.Timeline.Variants[s.answer.Variant].Key
		case s.Arm == plan.NoArm || p.Design.Traits().Blends:
			return ""
		case s.Arm >= len(p.Timeline.Variants):
			return p.Timeline.Variants[0].Key
		}
		return p.Timeline.Variants[s.Arm].Key
	}}}
	if p.Design.Traits().HasClusters {
		all = append(all, column{name: "cluster", text: func(s *subject) string {
			if p.Blocks == nil {
				return s.Cluster.Name
			}
			return fmt.Sprintf("%s/%d", s.Cluster.Name, s.Cluster.Block)
		}})
	}
	if len(p.Allocation.Groups) > 1 {
		all = append(all, column{name: "against", text: func(s *subject) string { return against(p, s.Arm) }})
	}
	return &all
}

var weight = column{name: "weight", number: func(s *subject) float64 { return cmp.Or(s.Weight, 1) }}

func (all *columns) addUnitColumns(p *plan.Phase, booleanSegments []string) {
	*all = append(*all, column{name: "exposed", time: func(s *subject) int64 { return s.exposure.Time }}, weight)
	if p.Experiment.NeedsShadows() && p.Experiment.Model.CanDisagree() {
		*all = append(*all, column{name: "triggered", number: func(s *subject) float64 {
			return accumulate.Indicator(s.Signs.Triggered)
		}})
	}
	for i, name := range p.Experiment.Segments {
		segment := column{name: name, text: func(s *subject) string { return s.Segments[i] }}
		if slices.Contains(booleanSegments, name) {
			segment.spells = scan.Booleans
		}
		all.add("segment", segment)
	}
	for i, m := range p.Metrics() {
		all.addMetric(i, m)
	}
	for i, h := range p.Histories() {
		name := h.Metric
		if h.Of.Name != h.Metric {
			name += "." + h.Of.Name
		}
		for own, part := range [plan.CovariatesAHistory]string{"sum", "count"} {
			all.add("metric", column{
				name:   fmt.Sprintf("%s.%s_%s", name, part, experiments.Duration(h.Length)),
				number: func(s *subject) float64 { return s.Covariates[i*plan.CovariatesAHistory+own] },
			})
		}
	}
}

var spanSuffixes = [...]string{plan.ServedTime: "." + report.ServedTime, plan.SurelyServedTime: "." + report.SurelyServedTime}

// addMetric adds a unit's own value, before any cap, and then whatever else the report's figures need.
func (all *columns) addMetric(place int, m plan.Metric) {
	name := m.Name + spanSuffixes[m.Span]
	number := func(suffix string, of func(*plan.Value) float64) {
		all.add("metric", column{name: name + suffix, number: func(s *subject) float64 { return accumulate.Only(s.Values[place].Counts, of(&s.Values[place])) }})
	}
	values := func(suffix string, of func(plan.Row) float64) {
		all.add("metric", column{name: name + suffix, text: func(s *subject) string {
			var values []report.Number
			for _, row := range s.Values[place].Rows {
				values = append(values, report.Number(of(row)))
			}
			return list(s.Values[place].Counts, values)
		}})
	}
	value := func(r plan.Row) float64 { return r.Value }
	y, x := func(v *plan.Value) float64 { return v.Y }, func(v *plan.Value) float64 { return v.X }
	switch {
	case m.Kind == experiments.Quantile:
		values("", value)
	case m.Rated:
		values(".values", value)
		values(".weights", func(r plan.Row) float64 { return accumulate.Only(!math.IsNaN(r.Value), r.Probability.Weight()) })
		values(".judge", func(r plan.Row) float64 { return r.Judgement })
	case m.OverEvents:
		number("", func(v *plan.Value) float64 { sum, count := plan.Weighed(v.Rows); return sum / count })
		if number(".count", func(v *plan.Value) float64 { _, count := plan.Weighed(v.Rows); return count }); m.Cap > 0 {
			values(".values", value)
		}
	case m.Kind == experiments.Ratio:
		number("", func(v *plan.Value) float64 { return accumulate.Only(v.X != 0, v.Y/v.X) })
		number(".numerator", y)
		number(".denominator", x)
	default:
		if number("", y); m.Adjustment == plan.Always {
			number(".before", x)
		}
		if m.Span != plan.AllTime {
			number(".days", func(v *plan.Value) float64 { return v.DaysServed })
		}
	}
}

// list writes JSON, or nothing for a value that is missing.
func list[T any](present bool, values []T) string {
	if !present {
		return ""
	}
	text, _ := json.Marshal(append([]T{}, values...)) // events hold only finite numbers
	return string(text)
}

// eventColumns are those of a prediction and of an outcome.
var eventColumns = columns{
	{name: "request", text: func(s *subject) string { return s.extra.Texts.Request }},
	{name: "item", text: func(s *subject) string { return s.extra.Texts.Item }},
	{name: "time", time: func(s *subject) int64 { return s.event.Time }},
}

// addAttributes adds those of the subject's event.
func (all *columns) addAttributes(logged scan.Logged) {
	for _, name := range slices.Sorted(maps.Keys(logged.Kinds)) {
		if kind := logged.Kinds[name]; kind != scan.Numbers {
			text := func(s *subject) string { return event.Plain(s.extra.Texts.Attributes[name]) }
			all.add("attribute", column{name: name, text: text, spells: kind})
			continue
		}
		all.add("attribute", column{name: name, number: func(s *subject) float64 {
			x, err := strconv.ParseFloat(s.extra.Texts.Attributes[name], 64)
			return accumulate.Only(err == nil, x)
		}})
	}
}
