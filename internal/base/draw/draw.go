// Package draw says what is hashed where a variant is not drawn for a unit. Decisions
// and reports both go by it, and so may other languages, so its results must never change.
package draw

import "github.com/evenhand-ab/evenhand/bucketing"

// Nth stands for one of a series of draws that belong to u, such as a region's blocks. In any scope their buckets are independent.
func Nth(u bucketing.Unit, n uint64) bucketing.Unit { return u + bucketing.Unit(n*0x9e3779b97f4a7c15) }

// Block numbers the one that holds an instant, from 1. All three are in nanoseconds.
func Block(start, length, at int64) int { return int(uint64(max(0, at-start))/uint64(length)) + 1 }
