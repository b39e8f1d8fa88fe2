package render

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// designSection is empty for an experiment that is split by unit.
func designSection(r *report.Report) Section {
	switch {
	case r.Design == nil:
		return Section{}
	case r.IsInterleaving():
		return draftSection(r)
	case r.Design.Schedule != nil:
		return scheduleSection(r)
	}
	return clustersSection(r)
}

func designBlock(r *report.Report) block {
	b := plain(designSection(r))
	if r.Design != nil && r.Design.Schedule != nil && len(r.Design.Schedule.Regions) > 0 {
		b.Table, b.Folded, b.Schedule = nil, false, drawSchedule(*r.Design.Schedule, variantKeys(r))
		b.Notes = unlistedNote(r, "regions")
	}
	return b
}

func variantKeys(r *report.Report) []string { return append([]string{r.Control}, r.Treatments()...) }

func primaryName(r *report.Report) string {
	m, _ := headline(r, r.Metrics)
	return m.Name
}

func unlistedNote(r *report.Report, what string) []string {
	if r.Design.Unlisted == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s smaller %s count too, and are not listed.", report.Count(r.Design.Unlisted), what)}
}

func clustersSection(r *report.Report) Section {
	const shown = 60
	d := r.Design
	s := Section{Title: "Clusters", Table: [][]string{{cmp.Or(d.By, "cluster"), "variant"}}, Notes: unlistedNote(r, "clusters")}
	hasUnits, hasValues := d.By != "", slices.ContainsFunc(d.Clusters, func(c report.Cluster) bool { return c.Value != nil })
	if hasUnits {
		s.Table[0] = append(s.Table[0], "units")
	}
	if hasValues {
		s.Table[0] = append(s.Table[0], primaryName(r))
	}
	for _, c := range d.Clusters[:min(len(d.Clusters), shown)] {
		row := []string{c.Key, c.Variant}
		if hasUnits {
			row = append(row, report.Count(c.Units))
		}
		if hasValues {
			row = append(row, report.Figure(*cmp.Or(c.Value, new(math.NaN()))))
		}
		s.Table = append(s.Table, row)
	}
	if len(d.Clusters) > shown {
		s.Notes = append(s.Notes, fmt.Sprintf("JSON and CSV list %s more.", report.Count(len(d.Clusters)-shown)))
	}
	return s
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func blockStart(s report.Schedule, place int) time.Time {
	return s.Start.Add(time.Duration(place) * seconds(s.BlockSeconds)).UTC()
}

// armMarks stand for variants in a schedule of text.
const armMarks = "0123456789abcdefghijklmnopqrstuvwxyz"

func scheduleSection(r *report.Report) Section {
	const shown = 48
	schedule, first := *r.Design.Schedule, 0
	s := Section{Title: "Schedule", Table: [][]string{{cmp.Or(r.Design.By, "region"), "blocks"}}}
	s.Lines = []string{fmt.Sprintf("Each block of %s draws its variant afresh.", experiments.Duration(seconds(schedule.BlockSeconds)))}
	if schedule.BurnInSeconds > 0 {
		s.Lines[0] += fmt.Sprintf(" The first %s of each is left out.", experiments.Duration(seconds(schedule.BurnInSeconds)))
	}
	for _, region := range schedule.Regions {
		marks := []byte{'|'}
		first = max(0, len(region.Variants)-shown)
		for _, arm := range region.Variants[first:] {
			if marks = append(marks, '.'); arm != report.Uncounted {
				marks[len(marks)-1] = armMarks[min(arm, len(armMarks)-1)]
			}
		}
		s.Table = append(s.Table, []string{cmp.Or(region.Key, "all"), string(append(marks, '|'))})
	}
	var legend []string
	for arm, key := range variantKeys(r)[:min(len(r.Variants), len(armMarks))] {
		legend = append(legend, armMarks[arm:arm+1]+" is "+key)
	}
	s.Notes = append([]string{fmt.Sprintf("From %s: %s, and a dot does not count.", blockStart(schedule, first).Format(time.DateOnly+" 15:04 UTC"), strings.Join(legend, ", "))}, unlistedNote(r, "regions")...)
	return s
}

func draftSection(r *report.Report) Section {
	d := r.Design.Draft
	s := Section{Title: "Credit", Table: [][]string{{"ranker", "credit", "went first"}}, Notes: []string{
		"The preference is the treatment's credit less the control's, as a share of both. It runs from -1 to 1, and 0 is none.",
	}}
	if s.Lines = []string{"Interleaved lists: " + report.Count(d.Lists) + "."}; d.Pending > 0 {
		s.Lines[0] += " Awaiting their window: " + report.Count(d.Pending) + "."
	}
	if d.Fallbacks > 0 {
		s.Lines[0] += " Left out, since a fallback was shown instead: " + report.Count(d.Fallbacks) + "."
	}
	for _, key := range variantKeys(r) {
		s.Table = append(s.Table, []string{key, report.Figure(d.Credit[key]), report.Count(d.WentFirst[key])})
	}
	return s
}

// designRows has a row for each cluster, block or ranker, under its variant.
func designRows(r *report.Report) (rows []metricRows) {
	add := func(kind, key, metric, variant string, units int, value float64) {
		values := map[string]report.Value{variant: {Value: report.Number(value), SE: report.Number(math.NaN()), Units: units}}
		rows = append(rows, metricRows{segment: kind, value: key, metrics: []report.Metric{{Name: metric, Values: values}}})
	}
	d := cmp.Or(r.Design, &report.Design{})
	for _, c := range d.Clusters {
		add("(cluster)", c.Key, primaryName(r), c.Variant, c.Units, *cmp.Or(c.Value, new(math.NaN())))
	}
	for _, region := range cmp.Or(d.Schedule, &report.Schedule{}).Regions {
		for place, arm := range region.Variants {
			if arm != report.Uncounted {
				add("(block)", strings.TrimSpace(region.Key+" "+blockStart(*d.Schedule, place).Format(time.RFC3339)), "block", r.Variants[arm].Key, 1, float64(d.Schedule.First+place))
			}
		}
	}
	for i := 0; i < len(r.Variants) && r.IsInterleaving(); i++ {
		add("(draft)", "", "credit", r.Variants[i].Key, d.Draft.Lists, d.Draft.Credit[r.Variants[i].Key])
	}
	return rows
}

// drawnSchedule has a strip for each region, in which a block is 1 wide.
type drawnSchedule struct {
	Blocks              int
	From, Middle, Until string
	Strips              []strip
	Legend              []stretch
}

type strip struct {
	Region    string
	Stretches []stretch
}

// stretch is a run of blocks with one variant.
type stretch struct {
	From, Blocks, Class int
	Name                string
}

func drawSchedule(s report.Schedule, variants []string) *drawnSchedule {
	d := new(drawnSchedule)
	at := func(place int) string { return blockStart(s, place).Format("Jan 2 15:04") }
	for _, region := range s.Regions {
		drawn := strip{Region: cmp.Or(region.Key, "all")}
		for from, to := 0, 0; from < len(region.Variants); from = to {
			arm := region.Variants[from]
			for to < len(region.Variants) && region.Variants[to] == arm {
				to++
			}
			if arm != report.Uncounted {
				drawn.Stretches = append(drawn.Stretches, stretch{from, to - from, arm % lineStyles, variants[arm] + ", " + at(from) + " to " + at(to) + " UTC, from block " + strconv.Itoa(s.First+from)})
			}
		}
		d.Blocks, d.Strips = len(region.Variants), append(d.Strips, drawn)
	}
	d.From, d.Middle, d.Until = at(0), s.Start.Add(seconds(s.BlockSeconds*float64(d.Blocks)/2)).UTC().Format("Jan 2 15:04"), at(d.Blocks)+" UTC"
	for arm, key := range variants {
		d.Legend = append(d.Legend, stretch{Class: arm % lineStyles, Name: key})
	}
	return d
}

// ScheduleFragment draws a schedule as a report does, for a page that includes CSS.
func ScheduleFragment(s report.Schedule, variants []string) (template.HTML, error) {
	return fragment("schedule", drawSchedule(s, variants))
}
