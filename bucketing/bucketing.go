// Package bucketing places a unit id in one of a million buckets.
//
// The function is a contract: a unit keeps its bucket in every release and in
// every language. testdata/vectors.json pins it for other implementations.
//
//	u      = XXH64(unit)
//	z      = SplitMix64 finaliser of (u XOR XXH64(scope))
//	bucket = floor(z * 1,000,000 / 2^64)
package bucketing

import (
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// Buckets is the number of buckets, which are numbered from 0.
const Buckets = 1_000_000

// Unit is a hashed unit id. Hash an id once and place it in any number of scopes.
type Unit uint64

// NewUnit hashes a unit id.
func NewUnit(id string) Unit { return Unit(xxhash.Sum64String(id)) }

// Scope is a hashed scope name. Buckets in different scopes are independent.
type Scope uint64

// NewScope hashes a scope name, such as "variant/fraud-v2/1".
func NewScope(name string) Scope { return Scope(xxhash.Sum64String(name)) }

// Bucket returns the bucket of u in this scope, in [0, Buckets).
func (s Scope) Bucket(u Unit) int {
	z := uint64(u) ^ uint64(s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	z ^= z >> 31
	bucket, _ := bits.Mul64(z, Buckets)
	return int(bucket)
}

// Boundary returns the first bucket past the given fraction of all buckets.
// A range includes its starting boundary and excludes its ending one.
func Boundary(fraction float64) int { return int(math.Round(fraction * Buckets)) }
