//go:build long

package store_test

import (
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

func init() {
	redisKinds["cluster"] = local.RedisCluster
	redisKinds["sentinel"] = local.RedisSentinel
}
