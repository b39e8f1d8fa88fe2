//go:build long

package store_test

import (
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func init() {
	redisKinds["cluster"] = testkit.RedisCluster
	redisKinds["sentinel"] = testkit.RedisSentinel
}
