package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Box is a rectangle in pixels, from its top left corner. Its size must not be negative.
type Box struct{ X, Y, Width, Height float64 }

// Object is something that a detector should find.
type Object struct {
	Image, Category int
	Box             Box
	// Area decides whether COCO calls the object small, medium or large. It may be that of a mask.
	Area float64
	// Crowd marks a box in which neither a hit nor a miss counts.
	Crowd bool
}

// Detection is something that a detector found.
type Detection struct {
	Image, Category int
	Box             Box
	Score           float64
}

// Detections holds one detector's output beside the truth. Images are the
// units, numbered from 0; those with no object and no detection count too.
// Detectors measured on the same Images and Truth can be compared with Paired.
type Detections struct {
	Images int
	Truth  []Object
	Found  []Detection
}

const noObjects = "the truth has no objects outside crowds"

func (b Box) area() float64 { return float64(b.Width * b.Height) } // the conversion forbids a fused multiply-add

func (b Box) intersection(other Box) float64 {
	return Box{
		Width:  max(0, min(b.X+b.Width, other.X+other.Width)-max(b.X, other.X)),
		Height: max(0, min(b.Y+b.Height, other.Y+other.Height)-max(b.Y, other.Y)),
	}.area()
}

func (b Box) iou(other Box) float64 {
	shared := b.intersection(other)
	if shared == 0 {
		return 0
	}
	return shared / (b.area() + other.area() - shared)
}

// objectCategory is the part of the data that one category is judged on.
type objectCategory struct {
	objects map[int][]Object // by image
	found   []Detection      // in the order given
}

// categories leaves out those with no object, since they have no recall.
func (d Detections) categories() (categories []*objectCategory) {
	byID := map[int]*objectCategory{}
	for _, o := range d.Truth {
		d.requireImage(o.Image)
		if byID[o.Category] == nil {
			byID[o.Category] = &objectCategory{objects: map[int][]Object{}}
		}
		c := byID[o.Category]
		c.objects[o.Image] = append(c.objects[o.Image], o)
	}
	for _, found := range d.Found {
		d.requireImage(found.Image)
		if c := byID[found.Category]; c != nil {
			c.found = append(c.found, found)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		categories = append(categories, byID[id])
	}
	return categories
}

func (d Detections) requireImage(image int) {
	if image < 0 || image >= d.Images {
		panic("metrics: an image's number is not from 0 to Images-1")
	}
}

// wanted lists the image of each object that counts towards recall.
func (c *objectCategory) wanted(counts func(Object) bool) (images []int) {
	for _, objects := range c.objects {
		for _, o := range objects {
			if counts(o) {
				images = append(images, o.Image)
			}
		}
	}
	return images
}

func byFallingScore(a, b Detection) int { return cmp.Compare(b.Score, a.Score) }

// estimate takes a metric's value under each of leavingEachOut's columns, which make a jackknife.
func (d Detections) estimate(values []float64) Estimate {
	objects := 0
	for _, o := range d.Truth {
		if !o.Crowd {
			objects++
		}
	}
	if objects == 0 {
		return Estimate(inference.Undefined(d.Images, noObjects))
	}
	return Estimate(inference.Estimate{Value: values[0], Units: d.Images, Events: objects}.WithJackknife(values[1:][:min(d.Images, maxImageGroups)]))
}
