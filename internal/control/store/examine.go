package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
)

// Examine checks that a store can be written and, for Redis, that it is set up to keep what it is given.
func Examine(ctx context.Context, s Store) (found checkup.Findings) {
	const probe = "doctor"
	_, leaseErr := s.Lease(ctx, probe, probe, 0)
	_, claimErr := s.Claim(ctx, []Claim{{Scope: probe, Unit: probe}})
	if err := errors.Join(s.Put(ctx, probe, probe, []byte("{}")), s.Delete(ctx, probe, probe), leaseErr, claimErr); err != nil {
		found.Add(checkup.Fault, "store", "It cannot be written: %v. Check its disk, memory and permissions.", err)
	} else {
		found.Add(checkup.OK, "store", "It can be read and written.")
	}
	return append(found, ExamineSettings(ctx, s)...)
}

// ExamineSettings is the part of Examine that writes nothing. Of a Cluster it asks one node.
func ExamineSettings(ctx context.Context, s Store) (found checkup.Findings) {
	r, isRedis := s.(redisStore)
	if !isRedis {
		return nil
	}
	text, err := r.client.Info(ctx).Result() // hosted services refuse CONFIG
	if err != nil {
		found.Add(checkup.Warning, "redis", "Its settings cannot be read: %v. See that it has maxmemory-policy noeviction and appendonly yes.", err)
		return found
	}
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	found.Add(checkup.OK, "redis", "Version %s.", info["redis_version"])
	if policy := info["maxmemory_policy"]; strings.HasPrefix(policy, "allkeys") {
		found.Add(checkup.Fault, "redis", "With maxmemory-policy %s it may delete experiments, sticky units and reports. Set noeviction.", policy)
	}
	if info["aof_enabled"] == "0" {
		found.Add(checkup.Fault, "redis", "A crash would undo edits that were acknowledged. Set appendonly yes.")
	} else if sync := r.client.ConfigGet(ctx, "appendfsync").Val()["appendfsync"]; sync != "" && sync != "always" {
		found.Add(checkup.Warning, "redis", "With appendfsync %s a power cut can undo its last edits. Set always.", sync)
	}
	asked := time.Now()
	if theirs, err := r.client.Time(ctx).Result(); err == nil {
		found.AddClock("Redis", theirs, asked)
	}
	return found
}
