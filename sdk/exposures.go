package sdk

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

const (
	cacheSets = 1 << 17
	cacheWays = 4
)

type cacheSet [cacheWays]atomic.Uint64

// exposureCache remembers recent exposures in a fixed 4 MiB, with no lock.
// Forgetting one costs only a repeat, which reports ignore.
type exposureCache struct {
	sets [cacheSets]cacheSet
	hour atomic.Int64
}

var cacheSeed = maphash.MakeSeed()

func visitKey(experiment, unit string) uint64 {
	return maphash.String(cacheSeed, unit) ^ bits.RotateLeft64(maphash.String(cacheSeed, experiment), 31)
}

// visitBits of an exposure's key are its visit's alone.
const visitBits = 40

// exposureKey leaves out the variant, which a phase, its period and any cluster or block fix. It is never 0, the empty slot.
func exposureKey(visit uint64, d *experiments.Decision) uint64 {
	_, drawn := d.Cluster()
	return visit ^ (uint64(d.Phase)<<10+uint64(d.Period)+uint64(drawn))<<visitBits | 1<<63
}

func (c *exposureCache) set(key uint64) *cacheSet { return &c.sets[key%cacheSets] }

func (c *exposureCache) has(key uint64) bool {
	set := c.set(key)
	for i := range set {
		if set[i].Load() == key {
			return true
		}
	}
	return false
}

// add takes the place of the visit's earlier key, so that a unit which returns to a region is logged there again.
func (c *exposureCache) add(key uint64) {
	set := c.set(key)
	for i := range set {
		if held := set[i].Load(); (held == 0 || (held^key)%(1<<visitBits) == 0) && set[i].CompareAndSwap(held, key) {
			return
		}
	}
	set[rand.N(cacheWays)].Store(key)
}

// renew forgets everything once an hour, so a returning unit shows up on each
// day in any time zone. Decisions thus read no clock.
func (c *exposureCache) renew(now time.Time) {
	if hour := now.Unix() / 3600; c.hour.Swap(hour) != hour {
		c.forget()
	}
}

func (c *exposureCache) forget() {
	for set := range c.sets {
		for way := range cacheWays {
			if slot := &c.sets[set][way]; slot.Load() != 0 {
				slot.Store(0)
			}
		}
	}
}
