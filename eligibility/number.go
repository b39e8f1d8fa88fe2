package eligibility

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// int64Limit is 2^63, the first float64 that no int64 can hold.
const int64Limit = 1 << 63

// canonical turns a whole float into the integer it equals, so that equal
// numbers have equal bits.
func (s scalar) canonical() scalar {
	if s.kind == kindFloat {
		if f := s.float(); f >= -int64Limit && f < int64Limit && f == math.Trunc(f) {
			return intScalar(int64(f))
		}
	}
	return s
}

// compareNumbers orders two numbers exactly, also beyond 2^53.
func compareNumbers(a, b scalar) int {
	switch {
	case a.kind == kindInt && b.kind == kindInt:
		return cmp.Compare(a.int(), b.int())
	case a.kind == kindInt:
		return compareIntFloat(a.int(), b.float())
	case b.kind == kindInt:
		return -compareIntFloat(b.int(), a.float())
	}
	return cmp.Compare(a.float(), b.float())
}

func compareIntFloat(i int64, f float64) int {
	switch {
	case f >= int64Limit:
		return -1
	case f < -int64Limit:
		return 1
	}
	whole := math.Trunc(f)
	if order := cmp.Compare(i, int64(whole)); order != 0 {
		return order
	}
	return cmp.Compare(whole, f)
}

// parseNumber reads decimal text such as "18", "-0.5" or "1e6", and returns the
// missing scalar for anything else. It vets the text itself because strconv
// allocates its errors, and accepts "inf" and hexadecimal.
func parseNumber(text string) scalar {
	rest, negative := cutSign(text)
	whole, rest := cutDigits(rest)
	if whole != "" && rest == "" {
		if i, ok := parseInt(whole, negative); ok {
			return intScalar(i)
		}
	}
	var fraction string
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	exponent, ok := parseExponent(rest)
	if !ok || (whole == "" && fraction == "") {
		return scalar{}
	}
	const maxWholeDigits = 309 // of the largest float64
	if exponent > int64(maxWholeDigits-len(strings.TrimLeft(whole, "0"))) {
		return scalar{}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return scalar{}
	}
	return floatScalar(f)
}

// parseExponent reads text such as "e-3". Empty text is the exponent 0.
func parseExponent(text string) (exponent int64, ok bool) {
	if text == "" {
		return 0, true
	}
	if text[0] != 'e' && text[0] != 'E' {
		return 0, false
	}
	rest, negative := cutSign(text[1:])
	digits, rest := cutDigits(rest)
	if digits == "" || rest != "" {
		return 0, false
	}
	return parseInt(digits, negative)
}

// parseInt reports false if the number does not fit.
func parseInt(digits string, negative bool) (int64, bool) {
	var size uint64
	for i := range len(digits) {
		if size > int64Limit/10 {
			return 0, false
		}
		size = size*10 + uint64(digits[i]-'0')
	}
	if negative {
		return int64(-size), size <= int64Limit
	}
	return int64(size), size < int64Limit
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return text[:i], text[i:]
}
