package console

import (
	"context"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

const countTimeout = 10 * time.Second

// period is how far back events are counted. A length of 0 is all time.
type period struct {
	Name, Label string
	length      time.Duration
}

var periods = []period{{"hour", "Last hour", time.Hour}, {"", "Last 24 hours", 24 * time.Hour}, {"all", "All time", 0}}

type eventsView struct {
	Period  string
	Periods []period
	// Streams are exposures and predictions by variant. Outcomes are by name.
	Streams, Outcomes []eventCount
	// Down is why there are no counts.
	Down string
	Curl []example
}

type eventCount struct {
	Type, Of, Last string
	Events, Units  int
}

func (s *console) showEvents(c *gin.Context, e experiments.Experiment) error {
	view := eventsView{Periods: periods}
	if slices.ContainsFunc(periods, func(p period) bool { return p.Name == c.Query("period") }) {
		view.Period = c.Query("period")
	}
	var since time.Time
	for _, p := range periods {
		if p.Name == view.Period && p.length > 0 {
			since = s.Now().Add(-p.length)
		}
	}
	ctx, cancel := context.WithTimeout(c.Request.Context(), countTimeout)
	defer cancel()
	err := s.Reporter.Ledger.Read(ctx, func(all *ledger.Snapshot) error {
		counted, err := all.Activity(ctx, e.Key, e.Outcomes(), since)
		if err == nil {
			view.Streams, view.Outcomes = s.tally(e, counted)
		}
		return err
	})
	if err != nil {
		view.Down = err.Error()
	}
	name := "events"
	if c.Query("part") == "counts" {
		name = "counts"
	} else if visitorOf(c).CanChange() {
		view.Curl = s.examples(c, e)
	}
	return s.show(c, name, s.pageOf(c, e, "Events", view))
}

// tally has a row for everything that the experiment expects, since a zero is what shows a fault in the wiring.
func (s *console) tally(e experiments.Experiment, counted []warehouse.Activity) (streams, outcomes []eventCount) {
	logged := e.Variants
	design := plan.DesignOf(e.Definition).Traits()
	if watched := e.WatchedIn(e.Phase); watched != nil {
		logged = []experiments.Variant{{Key: watched.Variant}}
	}
	if design.Blends { // a blend is logged under the control
		logged = logged[:1]
	}
	for i, v := range logged {
		if i == 0 || !design.ServesControl {
			streams = append(streams, eventCount{Type: event.Exposure.String(), Of: v.Key})
		}
	}
	for _, v := range logged {
		if e.Model != nil || design.Blends {
			streams = append(streams, eventCount{Type: event.Prediction.String(), Of: v.Key})
		}
	}
	for _, name := range e.Outcomes() {
		outcomes = append(outcomes, eventCount{Type: event.Outcome.String(), Of: name})
	}
	for _, a := range counted {
		rows, row := &streams, eventCount{a.Type, a.Variant, s.ago(a.LastReceived), int(a.Events), int(a.Units)}
		if a.Type == event.Outcome.String() {
			rows, row.Of = &outcomes, a.Name
		}
		if i := slices.IndexFunc(*rows, func(r eventCount) bool { return r.Type == row.Type && r.Of == row.Of }); i >= 0 {
			(*rows)[i] = row
		} else {
			*rows = append(*rows, row)
		}
	}
	return streams, outcomes
}
