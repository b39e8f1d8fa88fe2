package experiments

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// shortRanking is the length up to which a draft needs no heap but for its result.
const shortRanking = 127

var itemSeed, lengthSeeds = maphash.MakeSeed(), func() (seeds [17]uint64) {
	for length := range seeds {
		seeds[length] = rand.Uint64()
	}
	return seeds
}()

// hashItems mixes an id of 4 to 16 bytes itself, as wyhash does, which spares a blend of such ids a quarter of its time.
func hashItems(items []string, hashes []uint64) {
	hashes = hashes[:len(items)]
	for i, item := range items {
		var first, last uint64
		switch n := len(item); {
		case n < 4 || n > 16:
			hashes[i] = maphash.String(itemSeed, item)
			continue
		case n < 8:
			first, last = uint64(binary.LittleEndian.Uint32([]byte(item))), uint64(binary.LittleEndian.Uint32([]byte(item[n-4:])))
		default:
			first, last = binary.LittleEndian.Uint64([]byte(item)), binary.LittleEndian.Uint64([]byte(item[n-8:]))
		}
		high, low := bits.Mul64(first^lengthSeeds[0], last^lengthSeeds[len(item)])
		hashes[i] = high ^ low
	}
}

// pairItems gives the place of each item that both lists have that of its twin, and counts them. repeat is the place of
// an item that its own list had before, or 0. Items are told apart by 64 bits of a seeded hash: comparing
// their texts, or keeping them in a Go map, would take longer than all the rest of a blend.
func pairItems(control, treatment []string, twins []uint16) (shared, repeat int) {
	var hashRoom [2*shortRanking + 1]uint64
	hashes := slices.Grow(hashRoom[:0], len(twins))[:len(twins)]
	hashItems(control, hashes[1:])
	hashItems(treatment, hashes[1+len(control):])
	// A slot has the place where an item last came, or 0.
	var room [16 * (shortRanking + 1)]uint16
	slots := room[:]
	if len(hashes) > len(hashRoom) {
		slots = make([]uint16, 4<<bits.Len(uint(len(hashes))))
	}
	mask, listStart := uint64(len(slots)-1), 1
	for place := 1; place < len(hashes); place++ {
		if place == 1+len(control) {
			listStart = place
		}
		// An empty slot leads to the item's own hash too, so one test ends the search either way.
		hash, slot := hashes[place], hashes[place]>>32&mask
		for hashes[0] = hash; hashes[slots[slot]] != hash; {
			slot = (slot + 1) & mask
		}
		twin := slots[slot]
		if int(twin) >= listStart {
			return 0, place
		}
		slots[slot], twins[place], twins[twin], shared = uint16(place), twin, uint16(place), shared+int(min(twin, 1))
	}
	return shared, 0
}
