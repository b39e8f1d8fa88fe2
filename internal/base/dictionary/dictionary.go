// Package dictionary numbers texts, so that columns can hold small codes.
package dictionary

import (
	"hash/maphash"
	"iter"
	"runtime"
	"strings"
	"sync"
)

// Dictionary numbers texts from 0, in the order first seen. The zero value is empty.
//
// It is no map, since among millions of ids each lookup in one waits for memory three times. Here it waits once, and
// not at all after Expect.
type Dictionary struct {
	// Texts is indexed by code.
	Texts []string
	// slots is a hash table with linear probing. Its length is a power of two, and at most two thirds are in use.
	slots []slot
}

// slot knows its text by 96 bits of hashes whose seeds are random. Among two billion texts, two are mistaken for one
// with a chance under one in ten billion.
type slot struct {
	hash  uint64
	check uint32
	// number is the code plus 1, or 0 in a free slot.
	number int32
}

var hashSeed, checkSeed = maphash.MakeSeed(), maphash.MakeSeed()

// Code returns a text's number, and whether it had one before.
func (d *Dictionary) Code(text string) (code int32, seen bool) {
	if 3*len(d.Texts) >= 2*len(d.slots) {
		d.grow()
	}
	hash, check := hashesOf(text)
	s := d.slotOf(hash, check)
	if seen = s.number != 0; !seen {
		d.Texts = append(d.Texts, strings.Clone(text)) // the text may be part of a long line
		*s = slot{hash, check, int32(len(d.Texts))}
	}
	return s.number - 1, seen
}

// Find is Code for a text that is not to be added.
func (d *Dictionary) Find(text string) (code int32, found bool) {
	if d.slots == nil {
		return 0, false
	}
	number := d.slotOf(hashesOf(text)).number
	return number - 1, number != 0
}

func hashesOf(text string) (hash uint64, check uint32) {
	return maphash.String(hashSeed, text), uint32(maphash.String(checkSeed, text))
}

// slotOf returns the slot of a text, or the free one where it belongs.
func (d *Dictionary) slotOf(hash uint64, check uint32) *slot {
	for at := hash; ; at++ {
		if s := d.slotAt(at); s.number == 0 || s.hash == hash && s.check == check {
			return s
		}
	}
}

func (d *Dictionary) slotAt(hash uint64) *slot { return &d.slots[hash&uint64(len(d.slots)-1)] }

func (d *Dictionary) grow() {
	old := d.slots
	d.slots = make([]slot, max(8, 2*len(old)))
	for _, s := range old {
		if s.number != 0 {
			*d.slotOf(s.hash, s.check) = s
		}
	}
}

// Expect brings the slots of texts that are about to be looked up into the processor's cache. Reads that depend on
// nothing wait for memory side by side.
func (d *Dictionary) Expect(texts iter.Seq[string]) {
	const fitsInCache = 1 << 14
	if len(d.slots) < fitsInCache {
		return
	}
	var hashes []uint64
	for text := range texts {
		hashes = append(hashes, maphash.String(hashSeed, text))
	}
	var sum int32
	for _, hash := range hashes {
		sum += d.slotAt(hash).number
	}
	runtime.KeepAlive(sum)
}

// Shared is a Dictionary that several goroutines fill. Its codes depend on who came first.
type Shared struct {
	Dictionary
	mu sync.Mutex
}

// Coder returns a Code for one goroutine, which takes the lock once for each text.
func (s *Shared) Coder() func(text string) int32 {
	seen := map[string]int32{}
	return func(text string) int32 {
		code, found := seen[text]
		if !found {
			s.mu.Lock()
			defer s.mu.Unlock()
			code, _ = s.Code(text)
			seen[s.Texts[code]] = code
		}
		return code
	}
}
