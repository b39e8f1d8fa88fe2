// Package dictionary numbers texts, so that columns can hold small codes.
package dictionary

import "strings"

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
