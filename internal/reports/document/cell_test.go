package document_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func ExampleCell() {
	lift := document.Lift(0.12345)
	fmt.Println(lift, lift.Exact())
	// Output: +12.3% 0.12345
}

func TestACellReadsAsItsKindAndKeepsItsValue(t *testing.T) {
	for _, c := range []struct {
		cell          document.Cell
		people, exact string
	}{
		{cell: document.Count(12000000), people: "12,000,000", exact: "12000000"},
		{cell: document.Figure(0.831249), people: "0.8312", exact: "0.831249"},
		{cell: document.Setting(0.12345678), people: "0.123457", exact: "0.12345678"},
		{cell: document.Diff(0.012345), people: "+0.0123", exact: "0.012345"},
		{cell: document.Percent(0.125), people: "12.5%", exact: "0.125"},
		{cell: document.PValue(1e-120), people: "<1e-99", exact: "1e-120"},
		{cell: document.Chance(0.9999), people: ">99%", exact: "0.9999"},
		{cell: document.Loss(0.00001), people: "<0.01%", exact: "1e-05"},
		{cell: document.Parameter(int64(-3000)), people: "-3000", exact: "-3000"},
		{cell: document.Figure(math.NaN()), people: "n/a", exact: ""},
		{cell: document.Count(math.Inf(1)), people: "n/a", exact: ""},
	} {
		require.True(t, c.cell.IsNumber(), c.people)
		require.Equal(t, c.people, c.cell.String())
		require.Equal(t, c.exact, c.cell.Exact())
	}
}

func TestAnIntervalKeepsBothEnds(t *testing.T) {
	interval := document.Interval(document.Diff, report.Interval{-1.23456, 2})
	require.Equal(t, "-1.235 to +2.000", interval.String())
	require.Equal(t, -1.23456, interval.Low().Number())
	require.Equal(t, 2.0, interval.High().Number())
}

func TestWordsAreNoNumberWhateverTheyLookLike(t *testing.T) {
	require.False(t, document.Text("-1").IsNumber())
	require.False(t, document.Parameter("-1").IsNumber())
}
