//go:build long

package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func TestARedisMasterDiesAndItsReplicaTakesOver(t *testing.T) {
	t.Parallel()
	for kind, start := range map[string]func(testing.TB) local.Failover{
		"Sentinel": local.SentinelFailover, "Cluster": local.ClusterFailover,
	} {
		// A frozen master stands for a machine that is gone, which does not even refuse connections.
		for _, end := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			t.Run(fmt.Sprint(kind, ", ", end), func(t *testing.T) { failOver(t, start(t), end) })
		}
	}
}

func failOver(t *testing.T, redis local.Failover, end syscall.Signal) {
	dsn := testkit.NewDatabase(t)
	serve := func() *testkit.Process {
		return testkit.Serve(t, "--data", t.TempDir(), "--redis", redis.URL, "--clickhouse", dsn)
	}
	editor := serve()
	editor.Launch("before", scene.Revenue)
	follower := serve()
	units := 0
	decide := func() {
		units++
		require.True(t, follower.Assign("before", fmt.Sprint(units), nil).Enrolled)
	}
	decide()
	awaitReplica(t, redis)

	require.NoError(t, syscall.Kill(redis.Master.PID, end))
	testkit.Eventually(t, func() bool {
		decide()
		return redis.Replica.HasRole(t, "master")
	})
	elected := time.Now()
	testkit.Eventually(t, func() bool {
		decide()
		return editor.Do(http.MethodPut, "/v1/experiments/after", testkit.Definition(t, "")).Status < 300
	})
	t.Logf("an edit succeeded %s after the election", time.Since(elected).Round(10*time.Millisecond))
	testkit.Eventually(t, func() bool {
		decide()
		return strings.Contains(follower.Do(http.MethodGet, "/v1/snapshot", nil).Body, `"after"`)
	})
	testkit.Eventually(t, func() bool {
		return follower.Do(http.MethodPost, "/v1/experiments/before/reports", nil).Status < 300
	})
	r := follower.Report("before")
	require.Equal(t, units, r.Units())
	require.Empty(t, r.Losses)
}

// awaitReplica returns once the replica has all that was written so far. Redis does not promise that by itself.
func awaitReplica(t *testing.T, redis local.Failover) {
	const last = "{evenhand}:last"
	require.NoError(t, redis.Master.Client.Set(t.Context(), last, "yes", 0).Err())
	testkit.Eventually(t, func() bool { return len(redis.Replica.Client.Keys(t.Context(), last).Val()) == 1 })
}
