package metrics

import "slices"

var vocRecalls = []float64{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}

// VOC returns PASCAL VOC's mean average precision over the categories that have
// objects: by 2007's rule, at 11 recalls, and by 2010's, the area under the
// precision envelope. A match needs an IoU of at least iou, which must be over 0,
// with pixels counted inclusively: a box covers (Width+1)·(Height+1). Crowds are
// treated as VOC's difficult objects. Tied scores keep their order in Found.
func (d Detections) VOC(iou float64) (voc07, voc10 Estimate) {
	return d.voc(iou, leavingEachOut(d.Images))
}

func (d Detections) voc(iou float64, weights imageWeights) (voc07, voc10 Estimate) {
	var elevenPoint, allPoint columnMeans
	for _, category := range d.categories() {
		curve := category.vocCurve(iou)
		elevenPoint.add(curve.averagePrecision(weights, vocRecalls)...)
		allPoint.add(curve.averagePrecision(weights, nil)...)
	}
	return d.estimate(elevenPoint.values()), d.estimate(allPoint.values())
}

// vocCurve gives a detection only the object that it overlaps most. Unlike in
// COCO, it has no second choice when that one is taken.
func (c *objectCategory) vocCurve(iou float64) detectionCurve {
	slices.SortStableFunc(c.found, byFallingScore)
	outcomes, taken := make([]matchOutcome, len(c.found)), map[*Object]bool{}
	for i, found := range c.found {
		var nearest *Object
		most, objects := 0.0, c.objects[found.Image]
		for j := range objects {
			if overlap := found.Box.inclusive().iou(objects[j].Box.inclusive()); overlap > most {
				nearest, most = &objects[j], overlap
			}
		}
		switch {
		case nearest == nil || most < iou || taken[nearest]:
		case nearest.Crowd:
			outcomes[i] = notJudged
		default:
			outcomes[i], taken[nearest] = foundObject, true
		}
	}
	return detectionCurve{wanted: c.wanted(func(o Object) bool { return !o.Crowd }), ranked: c.found, outcomes: outcomes}
}

func (b Box) inclusive() Box { return Box{b.X, b.Y, b.Width + 1, b.Height + 1} }
