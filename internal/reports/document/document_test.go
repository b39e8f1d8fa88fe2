package document_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// withDesign returns a report of two variants that has no metric.
func withDesign(design *report.Design) *report.Report {
	return &report.Report{
		Control:  "a",
		Variants: []report.Variant{{Key: "a", Units: 5, Clusters: 1}, {Key: "b", Units: 7, Clusters: 1}},
		Design:   design,
		Verdict:  report.Verdict{Decision: report.Continue, Reason: "Too early."},
	}
}

func titles(d *document.Document, medium document.Medium) (all []string) {
	for _, s := range d.Sections(medium) {
		all = append(all, s.Title)
	}
	return all
}

func TestOneSectionServesEveryMedium(t *testing.T) {
	clusters := []report.Cluster{{Key: "Oslo", Variant: "b", Units: 7}, {Key: "Rome", Variant: "a", Units: 5}}
	d := document.Of(withDesign(&report.Design{Kind: "cluster", By: "city", Clusters: clusters}))
	require.Equal(t, []string{"Verdict: continue", "Variants", "Clusters"}, titles(d, document.Full))
	require.Equal(t, []string{"Clusters", "Variants"}, titles(d, document.Page))
	require.Equal(t, []string{"Clusters"}, titles(d, document.Sheet))
	require.Equal(t, "Oslo", d.Rows()[0].SegmentValue)
}

func TestTheVariantsAreCountedInTheDesignsWords(t *testing.T) {
	for _, c := range []struct {
		design report.Design
		header []string
	}{
		{design: report.Design{Kind: "cluster", By: "city"}, header: []string{"variant", "clusters", "units"}},
		{design: report.Design{Kind: "cluster"}, header: []string{"variant", "clusters"}},
		{design: report.Design{Kind: "switchback"}, header: []string{"variant", "blocks", "units, once a block"}},
	} {
		variants := document.Of(withDesign(&c.design)).Sections(document.Page)[0]
		require.Equal(t, c.header, variants.Table.Header)
	}
}

func TestAPageWithNoUnitsSaysSoInPlaceOfItsTables(t *testing.T) {
	r := withDesign(&report.Design{Kind: "interleaving", Draft: &report.Draft{}})
	r.Variants = []report.Variant{{Key: "a"}, {Key: "b"}}
	d := document.Of(r)
	require.Equal(t, []string{"No data yet", "Variants"}, titles(d, document.Page))
	require.Contains(t, titles(d, document.Full), "Credit")
}
