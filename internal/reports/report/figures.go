package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/dustin/go-humanize"
)

const missing = "n/a"

// Figure writes a number to four significant digits, without an exponent where it can.
func Figure(x float64) string {
	size := math.Abs(x)
	switch {
	case !Number(x).Defined():
		return missing
	case size == 0:
		return "0"
	case size < 1e-5 || size >= 1e12:
		return strconv.FormatFloat(x, 'e', 2, 64)
	case size >= 1000:
		return humanize.Comma(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'f', min(6, 3-int(math.Floor(math.Log10(size)))), 64)
}

// Signed writes a difference with its sign, to three significant digits if it is small.
func Signed(x float64) string {
	text := Figure(x)
	if size := math.Abs(x); size >= 1e-3 && size < 1 {
		text = text[:len(text)-1]
		text = strconv.FormatFloat(x, 'f', len(text)-strings.IndexByte(text, '.')-1, 64)
	}
	if x > 0 {
		return "+" + text
	}
	return text
}

// Percent writes a share as a percentage.
func Percent(share float64) string {
	switch size := math.Abs(share); {
	case !Number(share).Defined():
		return missing
	case size >= 10:
		return Figure(100*share) + "%"
	case size > 0 && size < 0.001:
		return strconv.FormatFloat(100*share, 'g', 2, 64) + "%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// SignedPercent writes a lift.
func SignedPercent(share float64) string {
	if share > 0 {
		return "+" + Percent(share)
	}
	return Percent(share)
}

// Count writes a whole number with thousands separators.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Plural writes a count with a noun that is given in the singular.
func Plural(n int, noun string) string { return Agreeing(n, noun, "") }

// Agreeing writes a count with the words that fit it, such as "row is" or "rows are".
func Agreeing(n int, one, many string) string {
	return Count(n) + " " + english.PluralWord(n, one, many)
}

// PValue writes a p-value to two significant digits.
func PValue(p float64) string {
	switch {
	case !Number(p).Defined():
		return missing
	case p < 1e-99:
		return "<1e-99"
	}
	return strconv.FormatFloat(p, 'g', 2, 64)
}

func (i Interval) String() string {
	if !i.Defined() {
		return missing
	}
	return Signed(i[0]) + " to " + Signed(i[1])
}
