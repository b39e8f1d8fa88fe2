package e2e_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/importer"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// importing runs analyzer import on a service's storage.
type importing struct {
	*testkit.Service
	t *testing.T
}

func startImporting(t *testing.T) importing {
	return importing{Service: start(t), t: t}
}

func (s importing) arguments(content, flags string) []string {
	return append(s.Command("import", testkit.File(s.t, "rows", content)), strings.Fields(flags)...)
}

func (s importing) load(content, flags string) (summary importer.Summary) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(testkit.MustRun(s.t, "analyzer", s.arguments(content, flags+" --format json")...)), &summary))
	return summary
}

func (s importing) refuses(content, flags, want string) {
	s.t.Helper()
	result := testkit.Run(s.t, "analyzer", s.arguments(content, flags)...)
	require.True(s.t, result.Failed, want)
	require.Contains(s.t, result.Err, want)
}

const (
	shopMetrics   = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"}]`
	shopExposures = "unit,variant,time\nu1,control,2025-03-02\nu2,treatment,2025-03-02\n"
)

func TestImportedFilesGiveTheReportOfTheSameEventsSent(t *testing.T) {
	t.Parallel()
	sent, s := start(t), startImporting(t)
	events, files := traffic("shop", 200), map[string]string{}
	for _, e := range events {
		e["time"] = longAgo.Add(time.Hour)
		line, err := json.Marshal(e)
		require.NoError(t, err)
		files[e["type"].(string)] += string(line) + "\n"
	}
	sent.Launch("shop", trafficAnalysis, longAgo)
	sent.Send(events...)
	s.Launch("shop", trafficAnalysis, longAgo)
	s.Stop()
	for kind, content := range files {
		summary := s.load(content, "--type "+kind)
		require.Equal(t, strings.Count(content, "\n"), summary.Imported)
		require.Empty(t, slices.Concat(summary.Notes, summary.Warnings))
	}
	imported := parseReport(t, s.Analyzer("report", "shop", "--format", "json"))
	require.NotEmpty(t, imported.Segments)
	require.Equal(t, numbers(t, sent.Report("shop")), numbers(t, imported))
}

func TestImportCountsTwinsTwiceAndOverlapsOnce(t *testing.T) {
	t.Parallel()
	s := startImporting(t)
	s.Launch("shop", shopMetrics, longAgo)
	s.load(shopExposures, "--type exposure --experiment shop")
	const purchases = "--type outcome --name purchase"
	counts := func(content, flags string) []int {
		summary := s.load(content, purchases+flags)
		return []int{summary.Imported, summary.AlreadyStored, summary.NoValue, summary.RepeatedID}
	}
	monday := "unit,value,time\nu1,2.5,2025-03-03\nu1,2.5,2025-03-03\nu2,,2025-03-03\n"
	require.Equal(t, []int{2, 0, 1, 0}, counts(monday, ""))
	require.Equal(t, []int{0, 2, 1, 0}, counts(monday, ""))
	// Another program's export of the same two rows, and one more.
	tuesday := "Sales\n\nRow;Time;Amount;ID\n1;14.03.2025;10;u1\n2;03.03.2025;2,50;u1\n3;03.03.2025;2,50;u1\n"
	require.Equal(t, []int{1, 2, 0, 0}, counts(tuesday, " --column unit=id --column value=amount"))
	require.Equal(t, []int{1, 0, 0, 0}, counts("unit\nu2\n", " --time 2025-03-05"))
	require.Equal(t, []int{0, 1, 0, 0}, counts("unit\nu2\n", " --time 2025-03-06"))
	require.Equal(t, []int{1, 0, 0, 1}, counts("id,unit,value\na,u2,7\na,u2,7\n", " --time 2025-03-06"))
	r := s.Report("shop")
	require.Equal(t, []float64{15, 8}, []float64{value(r, "revenue", "control"), value(r, "revenue", "treatment")})
}

func TestImportedLabelsTakeUnitsFromPredictions(t *testing.T) {
	t.Parallel()
	s := startImporting(t)
	s.Launch("shop", binaryModel, longAgo)
	s.Launch("other", binaryModel, longAgo)
	s.load(shopExposures, "--type exposure --experiment shop")
	prediction := func(key, unit, variant, request string) M {
		return M{"type": "prediction", "experiment": key, "unit": unit, "variant": variant, "request": request, "score": 0.9, "time": "2025-03-03T00:00:00Z"}
	}
	s.Send(prediction("shop", "u1", "control", "r1"), prediction("shop", "u2", "treatment", "r2"), prediction("other", "u3", "control", "r2"))

	// The last row corrects the first.
	const labels, flags = "request,value\nr1,no\nr2,no\nr9,yes\nr1,yes\n", "--type outcome --name label --time 2025-03-04"
	s.refuses(labels, flags, `line 3, column "request": "r2" has predictions for several units, such as "u2" and "u3"; give --experiment`)
	require.Regexp(t, "^Imported 3 of 4 rows as outcomes.\n  1 row left out for a request that matches no prediction\n"+
		"Times run from 2025-03-04T00:00:00Z to 2025-03-04T00:00:00Z.\nTo take this import back: analyzer retract --batch [0-9a-f]{12}\n3 rows took the time of --time.\n$",
		testkit.MustRun(t, "analyzer", s.arguments(labels, flags+" --experiment shop")...))
	r := s.Report("shop")
	require.Equal(t, []float64{1, 0}, []float64{value(r, "accuracy", "control"), value(r, "accuracy", "treatment")})
}

func TestImportUsesTheExperimentsZoneAndSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	s := startImporting(t)
	s.Launch("shop", binaryModel+`,"timezone":"Asia/Tokyo"`, longAgo)
	summary := s.load("experiment,unit,variant,score,enrolled,time,tx\n"+
		"shop,u1,control,0.5,,2025-03-01 08:00,a\nshop,u2,control,NA,true,2025-03-02,b\nshop,u3,control,0.5,FALSE,2025-03-02,c\n", "--type prediction")
	require.Equal(t, []int{3, 1, 1, 1}, []int{summary.Rows, summary.Imported, summary.NoValue, summary.NotEnrolled})
	require.Equal(t, longAgo.Add(-time.Hour), summary.First)
	for _, want := range []string{"time zone Asia/Tokyo", `Columns not used: "tx"`, "1 row came before the experiment's start", "1 row had no request id"} {
		require.Contains(t, summary.String(), want)
	}
}

func TestImportRefusesBeforeWritingAnything(t *testing.T) {
	t.Parallel()
	s := startImporting(t)
	s.Launch("shop", binaryModel, longAgo)
	const (
		exposures = "--type exposure --experiment shop"
		labels    = "--type outcome --name label --experiment shop --time 2025-03-04"
	)
	var moreThanABatch strings.Builder
	for i := range 100_010 {
		fmt.Fprintf(&moreThanABatch, "v%d,control,2025-03-02\n", i)
	}
	for _, c := range [][3]string{
		{shopExposures + moreThanABatch.String() + "u3,B,2025-03-02\n", exposures, `line 100014, column "variant": shop has no variant "B"`},
		{shopExposures + "null,control,2025-03-02\n", exposures, `line 4, column "unit": has no unit id`},
		{shopExposures + "1.23457E+15,control,2025-03-02\n", exposures, "has rounded"},
		{shopExposures + "u3,control,2199-01-01\n", exposures, `column "time": 2199-01-01T00:00:00Z is more than a day ahead`},
		{shopExposures + "u3,control,\n", exposures, `column "time": has no time`},
		{shopExposures, exposures + " --column score=x", `exposures have no field "score"`},
		{shopExposures, "--type exposure", "--experiment KEY"},
		{shopExposures, "--type prediction --experiment shop", "--column score=HEADER"},
		{"unit,variant\nu1,control\n", exposures, "--time"},
		{"unit,request,value\nu1,r1,2\n", labels, `line 2, column "value": the task of shop is binary, so a label is 0 or 1, not 2`},
		{"unit,request,label\nu1,r1,0\n", labels, `unused columns ("label"); give --column value=label`},
		{"unit,request,class\nu1,r1,0\n", labels, "a label needs a value"},
		{"unit,name\nu1,label\nu1,refund\n", labels, `"refund" differs from --name label`},
		{"unit,type\nu1,exposure\n", labels, "but --type is outcome"},
	} {
		s.refuses(c[0], c[1], c[2])
	}
	require.Zero(t, s.Report("shop").Units())
	require.Equal(t, 100_012, s.load(shopExposures+moreThanABatch.String(), exposures).Imported)
	require.Equal(t, 100_012, s.Report("shop").Units())
	require.Equal(t, 1, s.load("unit,request,reason\nu1,r1,stolen\n", labels+" --value 1").Imported)
}
