package detect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// newFacts has what the truth alone shows. inspect adds each detector's signs that the files do not belong together.
func newFacts(t *truth, detectors int) analysis.File {
	facts := analysis.File{
		UnknownCategories: new(analysis.Gaps), MismatchedIDs: new(analysis.Gaps),
		UnlistedAnnotations: new(analysis.Gaps),
	}
	facts.UnlistedAnnotations.Add(t.unlisted,
		"Annotations left out for an image or a category that the truth does not list")
	if detectors > 1 {
		facts.RareCategories = rareCategories(t)
	}
	return facts
}

func inspect(facts analysis.File, key string, d *detector) {
	if len(d.unknown) > 0 {
		ids := slices.SortedFunc(maps.Keys(d.unknown), compareIDs)
		facts.UnknownCategories.Add(d.leftOut(), fmt.Sprintf(
			"Detections of %s left out for a category that the truth does not list, such as %.80s", key, ids[0]))
	}
	if len(d.renamed) > 0 {
		facts.MismatchedIDs.Add(len(d.renamed), fmt.Sprintf(
			"Images and categories with another id in %s than in the truth, such as %.80q", key, d.renamed[0].name))
	}
}

// rareBelow is the number of images under which a category's precision says little.
const rareBelow = 10

// rareCategories counts them only if they are over a tenth of all.
func rareCategories(t *truth) *analysis.Gaps {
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
	gaps := &analysis.Gaps{Sentences: []string{fmt.Sprintf(
		"%s of %s categories occur in fewer than %d images.",
		report.Count(rare), report.Count(len(images)), rareBelow)}}
	if rare*10 > len(images) {
		gaps.Count = rare
	}
	return gaps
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
