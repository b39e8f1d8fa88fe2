package metrics

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
)

// COCO is a detector's result under COCO's rules for boxes.
type COCO struct {
	// MAP is the mean over IoU 0.50, 0.55, ... 0.95. MAP50 and MAP75 are at one IoU.
	MAP, MAP50, MAP75 Estimate
	// Summary holds AP, AP50, AP75, AP for small, medium and large objects, AR at
	// 1, 10 and 100 detections, and AR for small, medium and large objects.
	// A number with no object behind it is NaN.
	Summary [12]float64
}

const (
	cocoMaxDetections = 100
	// Places in cocoIoUs.
	atIoU50, atIoU75 = 0, 5
)

var (
	cocoIoUs    = evenlySpaced(0.5, 0.95, 10)
	cocoRecalls = evenlySpaced(0, 1, 101)
	cocoLimits  = [...]int{1, 10, cocoMaxDetections}

	anySize   = areaRange{0, 1e10}
	cocoSizes = [...]areaRange{{0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}}
)

// evenlySpaced rounds as numpy.linspace does. Published figures depend on
// it: a recall of exactly 0.35 falls short of the point 0.35000000000000003.
func evenlySpaced(from, to float64, n int) []float64 {
	points, step := make([]float64, n), (to-from)/float64(n-1)
	for i := range points {
		points[i] = from + float64(float64(i)*step)
	}
	points[n-1] = to
	return points
}

// areaRange includes both ends.
type areaRange struct{ low, high float64 }

func (r areaRange) holds(area float64) bool { return r.low <= area && area <= r.high }
func (r areaRange) wants(o Object) bool     { return !o.Crowd && r.holds(o.Area) }

// COCO averages interpolated precision over 101 recalls, and then over the
// categories that have objects. Only the 100 best detections of a category in
// an image count. Tied scores go by image number, and then by their order in Found.
func (d Detections) COCO() COCO { return d.coco(leavingEachOut(d.Images)) }

func (d Detections) coco(weights imageWeights) COCO {
	var (
		ap, ap50, ap75     columnMeans
		apBySize, arBySize [len(cocoSizes)]columnMeans
		arByLimit          [len(cocoLimits)]columnMeans
	)
	for _, category := range d.categories() {
		c := newCOCOCategory(category)
		for at, curve := range c.curves(anySize) {
			values := curve.averagePrecision(weights, cocoRecalls)
			ap.add(values...)
			switch at {
			case atIoU50:
				ap50.add(values...)
			case atIoU75:
				ap75.add(values...)
			}
			for i, limit := range cocoLimits {
				arByLimit[i].add(c.recall(curve, limit))
			}
		}
		for i, size := range cocoSizes {
			for _, curve := range c.curves(size) {
				apBySize[i].add(curve.averagePrecision(asObserved, cocoRecalls)...)
				arBySize[i].add(c.recall(curve, cocoMaxDetections))
			}
		}
	}
	result := COCO{MAP: d.estimate(ap.values()), MAP50: d.estimate(ap50.values()), MAP75: d.estimate(ap75.values())}
	for i, means := range slices.Concat([]columnMeans{ap, ap50, ap75}, apBySize[:], arByLimit[:], arBySize[:]) {
		result.Summary[i] = means.observed()
	}
	return result
}

// cocoCategory holds the detections that count, best first.
type cocoCategory struct {
	*objectCategory
	ranked []Detection
	// place is each one's rank within its image, and byImage lists each image's, best first.
	place   []int
	byImage map[int][]int
}

func newCOCOCategory(category *objectCategory) *cocoCategory {
	c := &cocoCategory{objectCategory: category, byImage: map[int][]int{}}
	slices.SortStableFunc(c.found, func(a, b Detection) int { return cmp.Or(byFallingScore(a, b), a.Image-b.Image) })
	for _, found := range c.found {
		if better := c.byImage[found.Image]; len(better) < cocoMaxDetections {
			c.byImage[found.Image] = append(better, len(c.ranked))
			c.ranked, c.place = append(c.ranked, found), append(c.place, len(better))
		}
	}
	return c
}

// curves returns a curve for each of cocoIoUs, judged on objects of one size.
func (c *cocoCategory) curves(size areaRange) []detectionCurve {
	unmatched := make([]matchOutcome, len(c.ranked))
	for i, found := range c.ranked {
		if !size.holds(found.Box.area()) {
			unmatched[i] = notJudged
		}
	}
	curves, wanted := make([]detectionCurve, len(cocoIoUs)), c.wanted(size.wants)
	for at := range curves {
		curves[at] = detectionCurve{wanted: wanted, ranked: c.ranked, outcomes: slices.Clone(unmatched)}
	}
	for image, objects := range c.objects {
		c.matchImage(curves, c.byImage[image], objects, size)
	}
	return curves
}

// matchImage lets each detection in turn take the free object that it overlaps
// most, the last of equals. A crowd, which is always free, or an object of
// another size is taken only for want of any other, and excuses the detection.
func (c *cocoCategory) matchImage(curves []detectionCurve, detections []int, objects []Object, size areaRange) {
	type candidate struct {
		object  int
		overlap float64
		wanted  bool
	}
	var candidates []candidate
	taken := make([]bool, len(objects)*len(cocoIoUs))
	for _, i := range detections {
		candidates = candidates[:0]
		for j, o := range objects {
			if overlap := cocoOverlap(c.ranked[i].Box, o); overlap >= cocoIoUs[0] {
				candidates = append(candidates, candidate{j, overlap, size.wants(o)})
			}
		}
		slices.SortFunc(candidates, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(accumulate.Indicator(b.wanted), accumulate.Indicator(a.wanted)), cmp.Compare(b.overlap, a.overlap), b.object-a.object)
		})
		for at, least := range cocoIoUs {
			taken := taken[at*len(objects):]
			best := slices.IndexFunc(candidates, func(c candidate) bool { return c.overlap >= least && !taken[c.object] })
			if best < 0 {
				continue
			}
			match := candidates[best]
			taken[match.object] = !objects[match.object].Crowd
			if curves[at].outcomes[i] = notJudged; match.wanted {
				curves[at].outcomes[i] = foundObject
			}
		}
	}
}

// cocoOverlap is the IoU, or for a crowd the share of the detection that lies in it.
func cocoOverlap(found Box, o Object) float64 {
	if o.Crowd && found.area() > 0 {
		return found.intersection(o.Box) / found.area()
	}
	return found.iou(o.Box)
}

// recall counts only the best limit detections of each image. It is NaN with no objects.
func (c *cocoCategory) recall(curve detectionCurve, limit int) float64 {
	hits := 0.0
	for i, outcome := range curve.outcomes {
		hits += accumulate.Indicator(outcome == foundObject && c.place[i] < limit)
	}
	return hits / float64(len(curve.wanted))
}
