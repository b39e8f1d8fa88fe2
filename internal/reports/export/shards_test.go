//go:build long

package export_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func TestTwoShardsGiveTheReportAndRowsOfOneServer(t *testing.T) {
	cluster := testkit.StartCluster(t, 2)
	single := testkit.Start(t, app.ServiceConfig{})
	node := cluster.Node(t, 1, "")
	for _, s := range []*testkit.Service{single, node} {
		s.Launch("e", scene.EveryKind, scene.Start)
		s.Send(scene.Shoppers("e", 400)...)
	}
	want := single.Report("e", asOf)
	sharded := node.Report("e", asOf)
	require.Equal(t, scene.Numbers(t, want), scene.Numbers(t, sharded))
	require.Equal(t, want.Ownership, sharded.Ownership)
	require.Equal(t,
		single.Analyzer("export", "e", "--rows", "predictions", "--as-of", asOf),
		node.Do("GET", "/v1/experiments/e/export?rows=predictions&as_of="+asOf, nil).Body)

	for _, shard := range cluster.Shards {
		const query = "SELECT value FROM evenhand.results WHERE metric = 'auc' AND is_control"
		var auc *float64
		require.NoError(t, shard.Conn.QueryRow(t.Context(), query).Scan(&auc))
		require.InDelta(t, scene.Value(want, "auc", "control"), *auc, 0)
	}
	require.Contains(t, testkit.MustRun(t, "analyzer", cluster.Command("erase", "visitor-3")...), "the linked ids")
	require.Empty(t, node.Report("e").Losses)
}
