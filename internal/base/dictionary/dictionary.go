// Package dictionary numbers texts, so that columns can hold small codes.
package dictionary

import (
	"strings"
	"sync"
)

// Dictionary numbers texts from 0, in the order first seen. The zero value is empty.
type Dictionary struct {
	// Texts is indexed by code.
	Texts []string
	codes map[string]int32
}

// Code returns a text's number, and whether it had one before.
func (d *Dictionary) Code(text string) (code int32, seen bool) {
	if code, seen = d.codes[text]; seen {
		return code, true
	}
	if d.codes == nil {
		d.codes = map[string]int32{}
	}
	code, text = int32(len(d.Texts)), strings.Clone(text) // the text may be part of a long line
	d.codes[text], d.Texts = code, append(d.Texts, text)
	return code, false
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
