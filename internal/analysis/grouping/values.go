package grouping

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
)

// A table holds only numbers, so each value of an attribute gets a code, which is a whole number from 1. An amount has
// a new value in nearly every row, and a dictionary of them would cost more than the whole report. So past
// mostCodedNumbers, a number is its own code: it is scaled down by a power of two, which loses nothing, to lie between
// -1 and 1.
const (
	mostCodedNumbers = 1000
	scaleOfNumbers   = 0x1p-400
	largestNumber    = 1e100
)

// Values codes those of one attribute, for several goroutines.
type Values struct {
	// Label, if set, turns a value as it is given into its text.
	Label func(string) string
	// KeepsTexts is set where every number is to be listed.
	KeepsTexts bool

	mu      sync.Mutex
	coded   dictionary.Dictionary
	numbers int
}

// Coder returns a function for one goroutine.
func (v *Values) Coder() func(value string) float64 {
	seen, hasManyNumbers := map[string]float64{}, false
	return func(value string) float64 {
		if code, found := seen[value]; found {
			return code
		}
		x, isNumber := numberOf(strings.Trim(value, `"`))
		isNumber = isNumber && math.Abs(x) <= largestNumber && !v.KeepsTexts
		if isNumber && hasManyNumbers {
			return x * scaleOfNumbers
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		place, wasCoded := v.coded.Code(value)
		if isNumber && !wasCoded {
			v.numbers++
		}
		hasManyNumbers = v.numbers > mostCodedNumbers
		seen[v.coded.Texts[place]] = float64(1 + place)
		return float64(1 + place)
	}
}

// Coded is a Grouping of codes.
type Coded struct{ Grouping }

// Group takes how many rows have each code, as cut to a whole number. sample returns some of what a function gives
// the rows' codes, without the NaNs.
func (v *Values) Group(rows []int, how Listing, sample func(func(code float64) float64) []float64) Coded {
	texts := slices.Clone(v.coded.Texts)
	for i := 0; i < len(texts) && v.Label != nil; i++ {
		texts[i] = v.Label(texts[i])
	}
	rows = rows[min(1, len(rows)):]
	if v.numbers <= mostCodedNumbers {
		return Coded{New(texts, rows, how)}
	}
	numbers := make([]float64, len(texts))
	for i, text := range texts {
		numbers[i] = math.NaN()
		if x, isNumber := numberOf(text); isNumber {
			numbers[i] = x
		}
	}
	sampled := sample(func(code float64) float64 {
		if code < 1 {
			return code / scaleOfNumbers
		}
		return numbers[int(code)-1]
	})
	return Coded{newOfSample(texts, rows, how, sampled)}
}

// OfCode returns the place of a code's group, or -1.
func (c Coded) OfCode(code float64) int {
	if code < 1 {
		return c.ofNumber(code / scaleOfNumbers)
	}
	return c.Of[int(code)-1]
}
