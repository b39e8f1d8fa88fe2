package plan

import (
	"fmt"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/layout"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Shares returns each variant's share of the units that come now. After a drop alone they add up to less than 1,
// since nobody takes the dropped treatment's place.
func Shares(e experiments.Experiment) map[string]float64 {
	placed := e.Weights() // the weights by which the buckets were last shared out
	if e.Phase > 0 {
		periods := e.Phases[e.Phase-1].Periods
		for i := len(periods) - 1; i > 0 && onlyDrops(e, periods[i-1].Weights, periods[i].Weights); i-- {
			placed = periods[i-1].Weights
		}
	}
	shares, total := e.Weights(), 0.0
	for _, v := range e.Variants {
		total += placed[v.Key]
	}
	for key := range shares {
		shares[key] /= total
	}
	return shares
}

func onlyDrops(e experiments.Experiment, before, after map[string]float64) bool {
	inOrder := func(weights map[string]float64) (ordered []float64) {
		for _, v := range e.Variants[:min(len(weights), len(e.Variants))] {
			ordered = append(ordered, weights[v.Key])
		}
		return ordered
	}
	return layout.OnlyDrops(inOrder(before), inOrder(after))
}

// DescribeShares writes them for people.
func DescribeShares(e experiments.Experiment) string {
	var parts []string
	shares := Shares(e)
	for _, v := range e.Variants {
		parts = append(parts, v.Key+" "+report.Percent(shares[v.Key]))
	}
	return strings.Join(parts, ", ")
}

// DescribeReweight says what one does to the units and the report. moved is as experiments.Experiment.Reweight has it.
func DescribeReweight(before, after experiments.Experiment, moved float64) string {
	was, is := before.Weights(), after.Weights()
	var keys []string
	var ofAll, ofDropped float64
	for _, v := range before.Variants {
		ofAll += was[v.Key]
		if was[v.Key] > 0 && is[v.Key] == 0 {
			keys = append(keys, v.Key)
			ofDropped += was[v.Key]
		}
	}
	dropped := strings.Join(keys, " and ")
	toControl := "The units of " + dropped + " get the control from now on, and their data stays as it is. "
	sharedOut := "The units of " + dropped + " are shared out among the other variants. " +
		"Their data so far stays as it is, and they count for no other. "
	const rounding = 1e-4 // of shares to buckets
	switch betweenOthers := moved - ofDropped/ofAll; {
	case keys == nil && moved == 0:
		return "Enrolled units keep their variant and their data. The new weights are for newcomers."
	case keys == nil:
		return fmt.Sprintf("About %s of enrolled units change variant, and leave the report with their data. "+
			"The others stay in it.", report.Percent(moved))
	case onlyDrops(after, was, is):
		return toControl + "The other variants keep their units and their data, and get no more than before."
	case before.RemembersEveryUnit():
		return toControl + "The others keep their variant and their data. The new weights are for newcomers."
	case betweenOthers < rounding:
		return sharedOut + "The others keep their variant and their data."
	default:
		return sharedOut + fmt.Sprintf("A further %s of enrolled units change variant, and leave the report with "+
			"their data.", report.Percent(betweenOthers))
	}
}
