package detect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// faults gathers one kind of fault over all detectors.
type faults struct {
	count    int
	messages []string
}

func (f *faults) add(count int, format string, args ...any) {
	f.count, f.messages = f.count+count, append(f.messages, fmt.Sprintf(format, args...))
}

func (f *faults) check(name, fine, advice string) report.Check {
	return report.Counted(name, f.count, 0, fine, strings.Join(append(f.messages, advice), " "))
}

// health looks for signs that the files do not belong together.
type health struct{ unknown, renamed faults }

func (h *health) inspect(key string, d *detector) {
	if len(d.unknown) > 0 {
		ids := slices.SortedFunc(maps.Keys(d.unknown), compareIDs)
		h.unknown.add(d.leftOut(), "Detections of %s left out for a category that the truth does not list, such as %.80s: %s.", key, ids[0], report.Count(d.leftOut()))
	}
	if len(d.renamed) > 0 {
		h.renamed.add(len(d.renamed), "Images and categories with another id in %s than in the truth, such as %.80q: %s.", key, d.renamed[0].name, report.Count(len(d.renamed)))
	}
}

func (h *health) checks(t *truth) []report.Check {
	checks := []report.Check{
		h.unknown.check("unknown_categories", "Every detection is of a category that the truth lists.",
			"Check that both files number the categories alike."),
		report.Counted("unlisted_annotations", t.unlisted, 0, "Every annotation is of an image and a category that the truth lists.",
			"Annotations left out for an image or a category that the truth does not list: "+report.Count(t.unlisted)+"."),
	}
	// Most files of detections name nothing, so silence is no evidence that the ids agree.
	if h.renamed.count > 0 {
		checks = append(checks, h.renamed.check("mismatched_ids", "", "Matching goes by id, so export the detections with the truth's ids."))
	}
	return checks
}

// rareBelow is the number of images under which a category's precision says little.
const rareBelow = 10

// rareCategories warns when more than a tenth of the categories are rare.
func rareCategories(t *truth) report.Check {
	seen, images := map[[2]int]bool{}, map[int]int{}
	for _, o := range t.objects {
		if pair := [2]int{o.Category, o.Image}; !o.Crowd && !seen[pair] {
			seen[pair] = true
			images[o.Category]++
		}
	}
	rare := 0
	for _, count := range images {
		if count < rareBelow {
			rare++
		}
	}
	c := report.Check{Check: "rare_categories", Status: report.OK, Count: rare, Message: fmt.Sprintf(
		"%s of %s categories occur in fewer than %d images.", report.Count(rare), report.Count(len(images)), rareBelow)}
	if rare*10 > len(images) {
		c.Status = report.Warn
		c.Message += " Each weighs as much in the mean as a common one, so the intervals are wide. More images would narrow them."
	}
	return c
}

func (d *detector) leftOut() (detections int) {
	for _, count := range d.unknown {
		detections += count
	}
	return detections
}

// imagesWithNothingFound is high when a detector was run on only part of the images.
func (d *detector) imagesWithNothingFound() int {
	covered := map[int]bool{}
	for _, found := range d.Found {
		covered[found.Image] = true
	}
	return d.Images - len(covered)
}
