package reporting

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/grouping"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	// mostNamed bounds the attributes that are read in full, and mostSearched those of a search.
	mostNamed    = 5
	mostSearched = 50
	// eachValue follows the name of an attribute whose numbers are not to be cut into quartiles.
	eachValue = ":all"
)

// brokenDown returns a phase that is broken down by some attributes, as Scope.By names them.
func brokenDown(ctx context.Context, p *plan.Phase, events *ledger.Snapshot, by []string) (*plan.Phase, error) {
	if len(by) == 0 {
		return p, nil
	}
	logged, err := events.Attributes(ctx, join.New(p).Query())
	if err != nil {
		return nil, err
	}
	b, err := breakdownOf(p, logged, by)
	return p.BrokenDownBy(b), err
}

// Attributes lists those that a report of some scope can be broken down by.
func (r *Reporter) Attributes(ctx context.Context, e experiments.Experiment, s Scope) (names []string, err error) {
	s, _, err = r.settled(ctx, e, s)
	if err != nil {
		return nil, err
	}
	p, err := plan.NewPhase(e, s.Phase, s.AsOf)
	if err != nil {
		return nil, err
	}
	err = r.Ledger.Read(ctx, func(events *ledger.Snapshot) error {
		logged, err := events.Attributes(ctx, join.New(p).Query())
		offered, _ := attributesOf(p, logged)
		for _, a := range offered {
			names = append(names, a.Name)
		}
		return err
	})
	return names, err
}

// attributesOf takes a name as a declared segment, or else as an attribute of predictions, or else of profiles. It
// returns all, and those that a search reads.
func attributesOf(p *plan.Phase, logged []scan.Attribute) (offered, searched []plan.Attribute) {
	declared := p.Plan()
	offered = declared.DeclaredAttributes()
	searched = slices.Clone(offered)
	for _, found := range logged {
		a := plan.Attribute{Name: found.Name, OfRequests: found.OfPredictions}
		if placeOf(offered, a.Name) >= 0 {
			continue
		}
		offered = append(offered, a)
		if found.MakesGroups && len(searched) < mostSearched {
			searched = append(searched, a)
		}
	}
	return offered, searched
}

func breakdownOf(p *plan.Phase, logged []scan.Attribute, by []string) (b plan.Breakdown, err error) {
	offered, searched := attributesOf(p, logged)
	if slices.Contains(by, report.Search) {
		if len(by) > 1 {
			return b, refuseBreakdown("%s searches every attribute, so it goes alone", report.Search)
		}
		if searched == nil {
			return b, refuseBreakdown("there is nothing to search: %s", describeOffered(offered))
		}
		return plan.Breakdown{Attributes: searched, IsSearch: true}, nil
	}
	if len(by) > mostNamed {
		return b, refuseBreakdown("has %d names; the limit is %d, and %s searches all",
			len(by), mostNamed, report.Search)
	}
	for _, name := range by {
		listing, place := grouping.InFull, placeOf(offered, name)
		if stem, found := strings.CutSuffix(name, eachValue); found && place < 0 {
			listing, place = grouping.EachValue, placeOf(offered, stem)
		}
		if place < 0 {
			return b, refuseBreakdown("%.60q was not logged: %s", name, describeOffered(offered))
		}
		a := offered[place]
		a.Listing = listing
		if !slices.Contains(b.Attributes, a) {
			b.Attributes = append(b.Attributes, a)
		}
	}
	return b, nil
}

func placeOf(attributes []plan.Attribute, name string) int {
	return slices.IndexFunc(attributes, func(a plan.Attribute) bool { return a.Name == name })
}

func describeOffered(offered []plan.Attribute) string {
	const ofExposures = "An exposure keeps only the declared segments"
	if offered == nil {
		return "no prediction or profile has an attribute. " + ofExposures
	}
	var names []string
	for _, a := range offered[:min(len(offered), mostSearched)] {
		names = append(names, fmt.Sprintf("%.60q", a.Name))
	}
	return "segments, predictions and profiles have " + strings.Join(names, ", ") + ". " + ofExposures
}

func refuseBreakdown(format string, args ...any) error {
	return &experiments.Error{Field: "by", Message: fmt.Sprintf(format, args...)}
}
