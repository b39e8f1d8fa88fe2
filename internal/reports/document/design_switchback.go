package document

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// scheduleSections shows which variant each region had in each block: drawn on a Page, and spelt out in Prose.
func scheduleSections(r *report.Report) []Section {
	if r.Design == nil || r.Design.Schedule == nil {
		return nil
	}
	schedule := *r.Design.Schedule
	line := fmt.Sprintf("Each block of %s draws its variant afresh.", spellSeconds(schedule.BlockSeconds))
	if schedule.BurnInSeconds > 0 {
		line += fmt.Sprintf(" The first %s of each is left out.", spellSeconds(schedule.BurnInSeconds))
	}
	drawn := Section{Title: "Schedule", Lines: []string{line}, Notes: unlistedNotes(r.Design, "regions")}

	spelt := drawn
	table, legend := spellSchedule(r, schedule)
	spelt.Table = table
	spelt.Notes = append([]string{legend}, drawn.Notes...)
	spelt.Rows = blockRows(r, schedule)
	if len(schedule.Regions) == 0 { // there is nothing to draw
		return []Section{spelt}
	}
	drawn.Schedule = NewSchedule(schedule, variantKeys(r))
	return []Section{spelt.only(Prose | Sheet), drawn.only(Page)}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func spellSeconds(s float64) string { return experiments.Duration(seconds(s)).String() }

// blockStart takes a block's place in the schedule, from 0.
func blockStart(s report.Schedule, place int) time.Time {
	return s.Start.Add(time.Duration(place) * seconds(s.BlockSeconds)).UTC()
}

// spellSchedule writes each region's latest blocks as one character each.
func spellSchedule(r *report.Report, schedule report.Schedule) (table Table, legend string) {
	const (
		mostBlocks = 48
		armMarks   = "0123456789abcdefghijklmnopqrstuvwxyz"
	)
	table = NewTable(cmp.Or(r.Design.By, "region"), "blocks")
	first := 0
	for _, region := range schedule.Regions {
		first = max(0, len(region.Variants)-mostBlocks)
		var marks []byte
		for _, arm := range region.Variants[first:] {
			if arm == report.Uncounted {
				marks = append(marks, '.')
			} else {
				marks = append(marks, armMarks[min(arm, len(armMarks)-1)])
			}
		}
		table.Add(Text(cmp.Or(region.Key, "all")), Text("|"+string(marks)+"|"))
	}
	var meanings []string
	for arm, v := range r.Variants[:min(len(r.Variants), len(armMarks))] {
		meanings = append(meanings, fmt.Sprintf("%c is %s", armMarks[arm], v.Key))
	}
	from := utcMinute(blockStart(schedule, first))
	return table, fmt.Sprintf("From %s: %s, and a dot does not count.", from, strings.Join(meanings, ", "))
}

// blockRows has a row for each block that counts. Its value is the block's number.
func blockRows(r *report.Report, schedule report.Schedule) (rows []Row) {
	for _, region := range schedule.Regions {
		for place, arm := range region.Variants {
			if arm == report.Uncounted {
				continue
			}
			subject := strings.TrimSpace(region.Key + " " + blockStart(schedule, place).Format(time.RFC3339))
			row := factRow(r, "(block)", subject, "block", r.Variants[arm].Key)
			row.Units = Count(1)
			row.Value = Figure(float64(schedule.First + place))
			rows = append(rows, row)
		}
	}
	return rows
}

// Schedule is a drawing with a strip for each region, in which a block is 1 wide.
type Schedule struct {
	Blocks int
	// From, Middle and Until label the time.
	From, Middle, Until string
	Strips              []Strip
	Variants            []string
}

// Strip is one region's blocks.
type Strip struct {
	Region    string
	Stretches []Stretch
}

// Stretch is a run of blocks with one variant. Arm is that variant's place.
type Stretch struct {
	From, Blocks, Arm int
	Tip               string
}

// NewSchedule takes the keys of the variants, in the order that the schedule numbers them.
func NewSchedule(s report.Schedule, variants []string) *Schedule {
	const layout = "Jan 2 15:04"
	at := func(place int) string { return blockStart(s, place).Format(layout) }
	drawn := &Schedule{Variants: variants}
	for _, region := range s.Regions {
		strip := Strip{Region: cmp.Or(region.Key, "all")}
		for from := 0; from < len(region.Variants); {
			arm := region.Variants[from]
			to := from + 1
			for to < len(region.Variants) && region.Variants[to] == arm {
				to++
			}
			if arm != report.Uncounted {
				tip := fmt.Sprintf("%s, %s to %s UTC, from block %d", variants[arm], at(from), at(to), s.First+from)
				strip.Stretches = append(strip.Stretches, Stretch{From: from, Blocks: to - from, Arm: arm, Tip: tip})
			}
			from = to
		}
		drawn.Blocks = len(region.Variants)
		drawn.Strips = append(drawn.Strips, strip)
	}
	drawn.From = at(0)
	drawn.Middle = s.Start.Add(seconds(s.BlockSeconds * float64(drawn.Blocks) / 2)).UTC().Format(layout)
	drawn.Until = at(drawn.Blocks) + " UTC"
	return drawn
}
