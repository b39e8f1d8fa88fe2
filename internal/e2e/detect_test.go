package e2e_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func detectReport(t *testing.T, truth string, args ...string) *report.Report {
	t.Helper()
	return parseReport(t, testkit.MustRun(t, "analyzer", append([]string{"detect", "--format", "json", "--truth", truth}, args...)...))
}

func TestDetectMatchesPycocotools(t *testing.T) {
	t.Parallel()
	want := testkit.Expected(t, testkit.SharedData(t, "coco100.expected.json"))
	r := detectReport(t, testkit.SharedData(t, "coco100.truth.json"), testkit.SharedData(t, "coco100.detections.json"))
	const key = "coco100.detections"
	require.Equal(t, []report.Variant{{Key: key, Units: 100, Predictions: 734, Labelled: 734}}, r.Variants)
	require.Len(t, r.Models[key].COCO, 12)
	for _, number := range r.Models[key].COCO {
		require.InDelta(t, want("stats", number.Name), float64(number.Value), 1e-9, number.Name)
	}
	for metric, name := range map[string]string{"map": "AP", "map50": "AP50", "map75": "AP75"} {
		require.InDelta(t, want("stats", name), value(r, metric, key), 1e-9, metric)
	}
}

func TestDetectMatchesPadillasVOCExample(t *testing.T) {
	t.Parallel()
	want := testkit.Expected(t, testkit.SharedData(t, "padilla7.expected.json"))
	for _, iou := range []string{"0.3", "0.5"} {
		r := detectReport(t, testkit.SharedData(t, "padilla7.truth.json"), testkit.SharedData(t, "padilla7.detections.json"), "--iou", iou)
		for metric, name := range map[string]string{"voc07": "ap_11_point", "voc10": "ap_all_point"} {
			require.InDelta(t, want("recomputed", "iou_"+iou, "inclusive_pixels", name), value(r, metric, "padilla7.detections"), 1e-9, metric)
		}
	}
}

// By hand: with no false alarms, voc10 is the share of objects found.
func TestDetectShipsTheDetectorThatFindsMore(t *testing.T) {
	t.Parallel()
	var images, objects []M
	for id := range 200 {
		images = append(images, M{"id": id})
		objects = append(objects, M{"image_id": id, "category_id": 1, "bbox": []int{0, 0, 10, 10}, "score": 1})
	}
	write := func(name string, content any) string {
		text, err := json.Marshal(content)
		require.NoError(t, err)
		return testkit.File(t, name, string(text))
	}
	old, better := write("results.json", objects[:100]), write("results.json", objects[:120])
	r := detectReport(t, write("truth.json", M{"images": images, "annotations": objects}), old, better, write("none.json", []M{}), "--primary", "map")
	key := func(path string) string { return filepath.Base(filepath.Dir(path)) + "/results" }
	require.Equal(t, key(old), r.Control)
	require.Equal(t, []string{key(better), "none"}, r.Treatments())
	require.Zero(t, value(r, "map", "none"))
	gain := r.Metric("voc10").Comparisons[key(better)]
	require.InDelta(t, 0.1, float64(gain.Diff), 1e-12)
	require.InEpsilon(t, 0.0213, float64(gain.SE), 0.15) // paired: sqrt(0.1·0.9/199)
	require.Equal(t, report.OK, r.Check("rare_categories").Status)
	require.Equal(t, report.Ship, r.Verdict.Decision)
	require.Equal(t, key(better), r.Verdict.Variant)
}

// One of the two objects is found, and the crowd does not count: by hand, voc10 is 0.5.
const (
	smallTruth = `{"images":[{"id":1},{"id":2}],"categories":[{"id":1,"name":"cat"}],"annotations":[
		{"image_id":1,"category_id":1,"bbox":[0,0,10,10],"area":100,"iscrowd":0},
		{"image_id":2,"category_id":1,"bbox":[0,0,10,10],"area":100,"iscrowd":0},
		{"image_id":2,"category_id":1,"bbox":[50,50,10,10],"area":100,"iscrowd":1}]}`
	oneDetection = `{"image_id":1,"category_id":1,"bbox":[0,0,10,10],"score":0.9}`
	smallFound   = "[" + oneDetection + "]"
)

func TestDetectNotesRareCategories(t *testing.T) {
	t.Parallel()
	r := detectReport(t, testkit.File(t, "truth.json", smallTruth), testkit.File(t, "a.json", smallFound), testkit.File(t, "b.json", "[]"))
	require.True(t, r.Check("rare_categories").Note)
}

func edited(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func TestDetectReadsFilesAsToolsWriteThem(t *testing.T) {
	t.Parallel()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(smallFound)
	require.NoError(t, err)
	for name, c := range map[string]struct{ truth, found, suffix, warning string }{
		"BOM and UTF-16":     {truth: "\uFEFF" + smallTruth, found: utf16},
		"gzip":               {truth: smallTruth, found: gzipped(t, smallFound), suffix: ".gz"},
		"text and float ids": {truth: edited(smallTruth, `id":1`, `id":"1"`), found: edited(smallFound, `id":1`, `id":1.0`)},
		"ids beyond a float": {truth: edited(smallTruth, `id":1`, `id":9007199254740992`, `id":2`, `id":9007199254740993`), found: edited(smallFound, `id":1`, `id":9007199254740992`)},
		"optional fields":    {truth: edited(smallTruth, `,"area":100`, "", `,"iscrowd":0`, "", `crowd":1`, `crowd":true`), found: smallFound},
		"quoted numbers":     {truth: smallTruth, found: edited(smallFound, "0.9", `"0.9"`, "10", `"10.0"`)},
		"a COCO object":      {truth: smallTruth, found: `{"info":{},"annotations":` + smallFound + "}"},
		"another category":   {truth: smallTruth, found: "[" + oneDetection + "," + edited(oneDetection, `y_id":1`, `y_id":0`) + "]", warning: "unknown_categories"},
		"an unlisted image":  {truth: edited(smallTruth, `"annotations":[`, `"annotations":[`+edited(oneDetection, `e_id":1`, `e_id":3`)+","), found: smallFound, warning: "unlisted_annotations"},
		"another numbering":  {truth: smallTruth, found: `{"categories":[{"id":0,"name":"cat"}],"annotations":` + smallFound + "}", warning: "mismatched_ids"},
	} {
		r := detectReport(t, testkit.File(t, "truth.json", c.truth), testkit.File(t, "found.json"+c.suffix, c.found))
		require.Equal(t, 0.5, value(r, "voc10", "found"), name)
		require.False(t, r.Models["found"].COCO[5].Value.Defined(), "%s: no object is large", name)
		var warnings string
		for _, check := range r.Health {
			if check.Status != report.OK || check.Note {
				warnings += check.Check
				require.Equal(t, 1, check.Count, name)
			}
		}
		require.Equal(t, c.warning, warnings, name)
	}
}

func TestDetectNamesTheFileTheEntryAndTheCause(t *testing.T) {
	t.Parallel()
	refused := func(truth, found, want string, flags ...string) {
		t.Helper()
		args := []string{"detect", "--truth", testkit.File(t, "truth.json", truth), testkit.File(t, "found.json", found)}
		result := testkit.Run(t, "analyzer", append(args, flags...)...)
		require.True(t, result.Failed, want)
		require.Contains(t, result.Err, want)
	}
	for _, c := range [][3]string{
		{`e_id":1`, `e_id":9`, "image_id 9 is not among the images of"},
		{`e_id":1`, `e_id":1.5`, "image_id must be a whole number or text, not 1.5"},
		{`"category_id":1,`, "", "category_id is missing"},
		{"0,0,", "0,", "bbox must be 4 numbers"},
		{"0,0,", "0,null,", "bbox must be 4 numbers"},
		{"10]", "-10]", "bbox [0,0,10,-10] has a negative size"},
		{`,"score":0.9`, "", "score is missing"},
		{"0.9", `"NaN"`, "score must be a finite number"},
		{"0.9", "NaN", "malformed JSON"},
		{oneDetection, "[1,2]", "must be a JSON object"},
	} {
		refused(smallTruth, fmt.Sprintf("[%s,%s]", oneDetection, edited(oneDetection, c[0], c[1])), "found.json: detection 2: "+c[2])
	}
	refused(smallFound, smallTruth, "swapped")
	refused(smallTruth, smallTruth, "swapped")
	refused(edited(smallTruth, `crowd":1`, `crowd":2`), smallFound, "truth.json: annotation 3: iscrowd must be")
	refused(edited(smallTruth, `{"id":2}`, `{"id":1,"file_name":"b.jpg"}`), smallFound, "truth.json: image 2: id 1 is given to both")
	refused(smallTruth, "", "found.json: the file is empty")
	refused(smallTruth, smallFound[:30], "cut short")
	refused(smallTruth, smallFound+smallFound, "put all entries in one list")
	refused(smallTruth, oneDetection, "detections must be a list")
	refused(smallTruth, smallFound, "--iou must be", "--iou", "50")
	refused(smallTruth, smallFound, "--primary must be one of map,", "--primary", "auc")
}
