package detect

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/metrics"
)

// numbering numbers ids in rising order, which is how COCO breaks ties between images.
type numbering struct {
	numbers map[string]int
	names   map[string]string
}

func newNumbering(noun string, entries []listed) (numbering, error) {
	n := numbering{numbers: map[string]int{}, names: map[string]string{}}
	for i, e := range entries {
		if name, seen := n.names[e.id]; seen && name != e.name {
			return n, entryError(noun, i, fmt.Errorf("id %.80s is given to both %.80q and %.80q", e.id, name, e.name))
		}
		n.names[e.id] = e.name
	}
	for number, id := range slices.SortedFunc(maps.Keys(n.names), compareIDs) {
		n.numbers[id] = number
	}
	return n, nil
}

// renamed returns the entries whose name has another id here.
func (n numbering) renamed(entries []listed) []listed {
	known := map[string]bool{}
	for _, name := range n.names {
		known[name] = name != ""
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e listed) bool { return !known[e.name] || n.names[e.id] == e.name })
}

// truth is the ground truth, and the ids that detections must use.
type truth struct {
	path               string
	images, categories numbering
	objects            []metrics.Object
	// unlisted counts the annotations left out for an image or category that the file does not list.
	unlisted int
}

func readTruth(path string) (*truth, error) {
	doc, err := readDocument(path, "annotation")
	if err != nil {
		return nil, err
	}
	t := &truth{path: path}
	if err := t.fill(doc); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func (t *truth) fill(doc *document) (err error) {
	switch {
	case doc.bare:
		return errors.New("this is a list, as detections are, but --truth takes an object with images and annotations; are the two files swapped?")
	case len(doc.images) == 0:
		return errors.New("the truth lists no images; are the two files swapped?")
	case len(doc.annotations) == 0:
		return errors.New("the truth has no annotations")
	}
	if len(doc.categories) == 0 {
		for _, a := range doc.annotations {
			doc.categories = append(doc.categories, listed{id: a.category})
		}
	}
	if t.images, err = newNumbering("image", doc.images); err != nil {
		return err
	}
	if t.categories, err = newNumbering("category", doc.categories); err != nil {
		return err
	}
	for _, a := range doc.annotations {
		image, knownImage := t.images.numbers[a.image]
		category, knownCategory := t.categories.numbers[a.category]
		if knownImage && knownCategory {
			t.objects = append(t.objects, metrics.Object{Image: image, Category: category, Box: a.box, Area: a.area, Crowd: a.crowd})
		}
	}
	if t.unlisted = len(doc.annotations) - len(t.objects); len(t.objects) == 0 {
		first := doc.annotations[0]
		return fmt.Errorf("no annotation is of a listed image and category; the first has image_id %.80s and category_id %.80s", first.image, first.category)
	}
	return nil
}

// detector is one file of detections, in the truth's numbering.
type detector struct {
	metrics.Detections
	// unknown counts, by id, the detections left out for a category that the truth does not list.
	unknown map[string]int
	// renamed holds the images and categories to which the file gives other ids than the truth does.
	renamed []listed
}

func (t *truth) readDetector(path string) (*detector, error) {
	doc, err := readDocument(path, "detection")
	if err != nil {
		return nil, err
	}
	if doc.annotations == nil {
		return nil, fmt.Errorf(`%s: detections must be a list, or an object with a list called "annotations"`, path)
	}
	d := &detector{
		Detections: metrics.Detections{Images: len(t.images.numbers), Truth: t.objects},
		unknown:    map[string]int{},
		renamed:    slices.Concat(t.categories.renamed(doc.categories), t.images.renamed(doc.images)),
	}
	for i, a := range doc.annotations {
		image, knownImage := t.images.numbers[a.image]
		category, knownCategory := t.categories.numbers[a.category]
		switch {
		case math.IsNaN(a.score) && doc.bare:
			err = errors.New("score is missing")
		case math.IsNaN(a.score):
			err = errors.New("score is missing; if this is the truth, the two files are swapped")
		case !knownImage:
			err = fmt.Errorf("image_id %.80s is not among the images of %s", a.image, t.path)
		case !knownCategory:
			d.unknown[a.category]++
		default:
			d.Found = append(d.Found, metrics.Detection{Image: image, Category: category, Box: a.box, Score: a.score})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, entryError("detection", i, err))
		}
	}
	return d, nil
}
