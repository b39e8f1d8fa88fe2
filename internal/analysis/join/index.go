package join

import "slices"

// index maps hashes to positions. Most units have a few rows, and scanning those beats hashing.
type index struct {
	// present has a bit for the low six of each key, which rules out most others without a scan.
	present uint64
	few     int
	keys    [32]uint64
	values  [32]int
	many    map[uint64]int
}

func (x *index) reset() { x.present, x.few, x.many = 0, 0, nil }

func (x *index) get(key uint64) (int, bool) {
	if i := slices.Index(x.keys[:x.few], key); i >= 0 {
		return x.values[i], true
	}
	value, found := x.many[key]
	return value, found
}

// getOrAdd returns the key's value, storing the given one if it has none.
func (x *index) getOrAdd(key uint64, value int) (int, bool) {
	bit := uint64(1) << (key % 64)
	if x.present&bit != 0 {
		if earlier, found := x.get(key); found {
			return earlier, true
		}
	}
	if x.present |= bit; x.few < len(x.keys) {
		x.keys[x.few], x.values[x.few] = key, value
		x.few++
		return value, false
	}
	if x.many == nil {
		x.many = map[uint64]int{}
	}
	x.many[key] = value
	return value, false
}
