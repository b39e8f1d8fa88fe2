package main

import (
	"fmt"
	"strconv"
)

const (
	rule       = `country in ["US","CA","GB","DE"] and age >= 18 and plan == "pro"`
	definition = `{"variants":[{"key":"control"},{"key":"treatment"}],"eligibility":"country in ['US','CA','GB','DE'] and age >= 18 and plan == 'pro'"}`
	population = 100_000
)

var countries = [...]string{"US", "CA", "GB", "DE"}

// person passes the whole rule, which is the most work for every side.
type person struct {
	id, country, plan string
	age               int
}

// appendID appends a 36-character id that looks random and is distinct for each n.
func appendID(dst []byte, n uint64) []byte {
	start := len(dst)
	for _, multiplier := range [...]uint64{0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9} {
		dst = append(strconv.AppendUint(dst, n*multiplier|1<<63, 16), "--"...)
	}
	return dst[:start+36]
}

func newPerson(n int) person {
	return person{string(appendID(nil, uint64(n))), countries[n%len(countries)], "pro", 18 + n%50}
}

func appendQuestion(dst []byte, n uint64) []byte {
	dst = appendID(append(dst, `{"experiment":"e","unit":"`...), n)
	return fmt.Appendf(dst, `","attributes":{"country":%q,"age":%d,"plan":"pro"}}`, countries[n%4], 18+n%50)
}
