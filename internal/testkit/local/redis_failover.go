package local

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// Failover is a Redis whose master has a replica to succeed it.
type Failover struct {
	URL             string
	Master, Replica *Redis
}

// prompt has a replica sync at once, and keeps a busy machine's pauses from looking like deaths.
const prompt, deadAfterMillis = "repl-diskless-sync-delay 0\n", 2000

// HasRole reports whether a server is a "master", or a "slave" that is in step with one.
func (r *Redis) HasRole(t testing.TB, role string) bool {
	info := r.Client.Info(t.Context(), "replication").Val()
	return strings.Contains(info, "role:"+role) && !strings.Contains(info, "master_link_status:down")
}

// SentinelFailover runs a master and its replica behind a Sentinel.
func SentinelFailover(t testing.TB) Failover {
	master := redisServer(t, prompt)
	port := Port(master.Client.Options().Addr)
	replica := redisServer(t, prompt+"replicaof 127.0.0.1 "+port)
	Eventually(t, func() bool { return replica.HasRole(t, "slave") })
	watching := fmt.Sprintf("sentinel monitor main 127.0.0.1 %s 1\nsentinel down-after-milliseconds main %d\n"+
		"sentinel failover-timeout main 5000", port, deadAfterMillis)
	sentinel := redisServer(t, watching, "--sentinel")
	asking := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Client.Options().Addr})
	defer asking.Close()
	Eventually(t, func() bool {
		replicas := asking.Replicas(t.Context(), "main").Val()
		return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok"
	})
	url := strings.Replace(sentinel.URL, "redis", "redis+sentinel", 1) + "?master_name=main"
	return Failover{URL: url, Master: master, Replica: replica}
}

// ClusterFailover runs a Cluster whose master has only the slot of the definitions. Two more masters have the
// rest, so a client learns nothing of its death from their connections.
func ClusterFailover(t testing.TB) Failover {
	const lastSlot = 16383
	var nodes []*Redis
	var firstBus string
	for i := range 4 {
		bus := Port(FreeAddress(t))
		node := redisServer(t, prompt+fmt.Sprintf("cluster-enabled yes\ncluster-announce-ip 127.0.0.1\n"+
			"cluster-port %s\ncluster-node-timeout %d", bus, deadAfterMillis))
		nodes = append(nodes, node)
		if i == 0 {
			firstBus = bus
			continue
		}
		first := Port(nodes[0].Client.Options().Addr)
		require.NoError(t, node.Client.Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", first, firstBus).Err())
	}
	master, replica := nodes[0], nodes[3]
	slot := int(master.Client.ClusterKeySlot(t.Context(), "{evenhand}").Val())
	require.NoError(t, master.Client.ClusterAddSlots(t.Context(), slot).Err())
	require.NoError(t, nodes[1].Client.ClusterAddSlotsRange(t.Context(), 0, slot-1).Err())
	require.NoError(t, nodes[2].Client.ClusterAddSlotsRange(t.Context(), slot+1, lastSlot).Err())
	id := master.Client.ClusterMyID(t.Context()).Val()
	Eventually(t, func() bool { return replica.Client.ClusterReplicate(t.Context(), id).Err() == nil })
	for _, node := range nodes {
		Eventually(t, func() bool {
			isWhole := strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
			return isWhole && strings.Contains(node.Client.ClusterNodes(t.Context()).Val(), "slave "+id)
		})
	}
	Eventually(t, func() bool { return replica.HasRole(t, "slave") })
	return Failover{URL: strings.Replace(master.URL, "redis", "redis+cluster", 1), Master: master, Replica: replica}
}
