package metrics

import (
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
)

var (
	detectionRuns   = flag.Int("detection-runs", 80, "runs of the A/A simulation of detectors")
	detectionSeed   = flag.Uint64("detection-seed", 3, "seed of those runs")
	detectionImages = flag.Int("detection-images", 100, "images in each of those runs")
)

var detectionNames = [...]string{"map", "map50", "map75", "voc07", "voc10"}

func detectionEstimates(d Detections, weights imageWeights) [len(detectionNames)]Estimate {
	coco := d.coco(weights)
	voc07, voc10 := d.voc(0.5, weights)
	return [...]Estimate{coco.MAP, coco.MAP50, coco.MAP75, voc07, voc10}
}

// testdata/detection.json comes from tools/detection_reference.py, which runs pycocotools.
func TestCOCOMatchesPycocotools(t *testing.T) {
	text, err := os.ReadFile("testdata/detection.json")
	require.NoError(t, err)
	var reference struct {
		Cases []struct {
			Name         string
			Images       int
			Truth, Found [][]float64
			Summary      []float64
		}
	}
	require.NoError(t, json.Unmarshal(text, &reference))
	require.NotEmpty(t, reference.Cases)
	for _, c := range reference.Cases {
		d := Detections{Images: c.Images}
		for _, r := range c.Truth {
			d.Truth = append(d.Truth, Object{int(r[0]), int(r[1]), Box{r[2], r[3], r[4], r[5]}, r[6], r[7] == 1})
		}
		for _, r := range c.Found {
			d.Found = append(d.Found, Detection{int(r[0]), int(r[1]), Box{r[2], r[3], r[4], r[5]}, r[6]})
		}
		got := d.COCO()
		for i, want := range c.Summary {
			if want == -1 {
				want = math.NaN()
			}
			require.InDelta(t, want, got.Summary[i], 1e-12, "%s: number %d", c.Name, i)
		}
		require.InDeltaSlice(t, got.Summary[:3], []float64{got.MAP.Value, got.MAP50.Value, got.MAP75.Value}, 0, c.Name)
	}
}

// By hand, from the rules of the VOC development kit.
func TestVOCRules(t *testing.T) {
	left, beside, far := Box{0, 0, 9, 9}, Box{2, 0, 9, 9}, Box{50, 50, 9, 9}
	for name, c := range map[string]struct {
		truth        []Object
		found        []Box
		voc07, voc10 float64
	}{
		"50 of 100 inclusive pixels match": {[]Object{{Box: left}}, []Box{{0, 0, 9, 4}}, 1, 1},
		"ties keep their order":            {[]Object{{Box: left}}, []Box{far, left}, 0.5, 0.5},
		"there is no second choice":        {[]Object{{Box: left}, {Box: beside}}, []Box{left, left}, 6.0 / 11, 0.5},
		"a crowd excuses every match":      {[]Object{{Box: left}, {Box: far, Crowd: true}}, []Box{far, far, left}, 1, 1},
		"a missed category scores 0":       {[]Object{{Box: left}, {Box: far, Category: 1}}, []Box{left}, 0.5, 0.5},
		"nothing is found":                 {[]Object{{Box: left}}, nil, 0, 0},
	} {
		d := Detections{Images: 1, Truth: c.truth}
		for _, box := range c.found {
			d.Found = append(d.Found, Detection{Box: box, Score: 1})
		}
		voc07, voc10 := d.VOC(0.5)
		require.InDeltaSlice(t, []float64{c.voc07, c.voc10}, []float64{voc07.Value, voc10.Value}, 1e-12, name)
	}
}

func TestDetectionWithoutObjectsIsUndefined(t *testing.T) {
	for _, d := range []Detections{{}, {Images: 3, Truth: []Object{{Crowd: true}}, Found: []Detection{{}}}} {
		for _, e := range detectionEstimates(d, leavingEachOut(d.Images)) {
			require.True(t, math.IsNaN(e.Value))
			require.Equal(t, noObjects, e.Note)
		}
	}
}

func randomBox(random *rand.Rand) Box {
	return Box{400 * random.Float64(), 400 * random.Float64(), 10 + 150*random.Float64(), 10 + 150*random.Float64()}
}

// randomScenes has empty images, crowds, and categories from common to rare.
func randomScenes(random *rand.Rand, images, categories int) Detections {
	d := Detections{Images: images}
	for image := range images {
		for range random.IntN(8) {
			box, category := randomBox(random), int(float64(categories)*math.Pow(random.Float64(), 2))
			d.Truth = append(d.Truth, Object{image, category, box, box.area(), random.IntN(30) == 0})
		}
	}
	return d
}

// withNoisyDetector has good and bad images, so that errors within one are correlated.
func withNoisyDetector(random *rand.Rand, d Detections, categories, falseAlarms int) Detections {
	trouble := make([]float64, d.Images)
	for image := range trouble {
		trouble[image] = random.Float64()
		for range int(float64(2*falseAlarms)*trouble[image] + 0.5) {
			d.Found = append(d.Found, Detection{image, random.IntN(categories), randomBox(random), 0.7 * random.Float64()})
		}
	}
	for _, o := range d.Truth {
		b, t := o.Box, trouble[o.Image]
		shift := func(size float64) float64 { return size * (0.02 + 0.1*t) * random.NormFloat64() }
		for chance := 1 - 0.4*t; random.Float64() < chance; chance = 0.1 {
			box := Box{b.X + shift(b.Width), b.Y + shift(b.Height), max(0, b.Width+shift(b.Width)), max(0, b.Height+shift(b.Height))}
			d.Found = append(d.Found, Detection{o.Image, o.Category, box, 1 - 0.3*t - 0.6*random.Float64()})
		}
	}
	return d
}

// The truth is the unweighted metric on a data set in which images really are repeated.
func TestReweightingEqualsRepeatingImages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	d := withNoisyDetector(random, randomScenes(random, 15, 8), 8, 2)
	for range 25 {
		var repeated Detections
		var weights imageWeights
		for image := range d.Images {
			copies := random.IntN(3)
			weights = append(weights, []float64{float64(copies)})
			for range copies {
				appendImage(&repeated, d, image)
			}
		}
		got := detectionEstimates(d, weights)
		for i, want := range detectionEstimates(repeated, asObserved) {
			require.InDelta(t, want.Value, got[i].Value, 1e-12, detectionNames[i])
		}
	}
}

func appendImage(to *Detections, from Detections, image int) {
	for _, o := range from.Truth {
		if o.Image == image {
			o.Image = to.Images
			to.Truth = append(to.Truth, o)
		}
	}
	for _, found := range from.Found {
		if found.Image == image {
			found.Image = to.Images
			to.Found = append(to.Found, found)
		}
	}
	to.Images++
}

// falsePositives counts the runs in which two detectors that differ only by chance give p < 0.05.
func falsePositives(t *testing.T, categories int) (significant [len(detectionNames)]float64) {
	weights := leavingEachOut(*detectionImages)
	for run := range *detectionRuns {
		random := rand.New(rand.NewPCG(*detectionSeed, uint64(run)))
		scenes := randomScenes(random, *detectionImages, categories)
		control := detectionEstimates(withNoisyDetector(random, scenes, categories, 2), weights)
		for i, treatment := range detectionEstimates(withNoisyDetector(random, scenes, categories, 2), weights) {
			p := Paired(control[i], treatment).P()
			require.False(t, math.IsNaN(p))
			significant[i] += accumulate.Indicator(p < 0.05)
		}
	}
	for i, count := range significant {
		t.Logf("%d categories, %s: %.1f%%", categories, detectionNames[i], 100*count/float64(*detectionRuns))
	}
	return significant
}

// By hand: each of 100 categories has one object in an image of its own, and the detector finds 30.
// mAP is then a rate, whose variance is 0.3·0.7/99.
func TestCategoriesOfOneImageKeepTheirError(t *testing.T) {
	d, box := Detections{Images: 100}, Box{0, 0, 9, 9}
	for image := range d.Images {
		if d.Truth = append(d.Truth, Object{Image: image, Category: image, Box: box}); image < 30 {
			d.Found = append(d.Found, Detection{image, image, box, 1})
		}
	}
	require.InDelta(t, math.Sqrt(0.21/99), d.COCO().MAP.SE, 1e-12)
}

// BenchmarkDetections has 5,000 images and about 500,000 detections.
func BenchmarkDetections(b *testing.B) {
	random := rand.New(rand.NewPCG(4, 4))
	d := withNoisyDetector(random, randomScenes(random, 5000, 80), 80, 97)
	for b.Loop() {
		d.COCO()
		d.VOC(0.5)
	}
}
