package report_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestEveryKindOfDesignHasItsTraits(t *testing.T) {
	for kind, drawn := range map[experiments.DesignKind]string{
		experiments.Cluster:      "clusters",
		experiments.Switchback:   "blocks",
		experiments.Interleaving: "units",
	} {
		r := report.Report{Design: &report.Design{Kind: string(kind), By: "city"}}
		require.Equal(t, drawn, r.Traits().Drawn)
	}
}

func TestSharedUnitsCountOnce(t *testing.T) {
	r := report.Report{Variants: []report.Variant{{Units: 10}, {Units: 10}}}
	require.Equal(t, 20, r.Units())
	r.Paired = true
	require.Equal(t, 10, r.Units())
}
