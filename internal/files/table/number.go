package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/files/setting"
)

// decimalMark is 0 while it is unknown.
type decimalMark byte

const (
	decimalPoint decimalMark = '.'
	decimalComma decimalMark = ','
)

func (m decimalMark) String() string {
	if m == decimalComma {
		return "comma"
	}
	return "point"
}

// Number reads a cell as a finite number. True and yes are 1; false and no are 0.
// A missing cell is not present, and no error.
func (r *Row) Number(c *Column) (x float64, present bool, err error) {
	r = r.holding(c)
	if x, present, err = r.number(c); present {
		c.sum.add(x, r.line)
	}
	return x, present, err
}

// PlainNumber respells a cell such as 1.234,5 as a program would write it. ok is false for any cell that is no number,
// or may be either of two.
func (r *Row) PlainNumber(c *Column) (text string, ok bool) {
	r = r.holding(c)
	text = r.cell(c)
	if !strings.ContainsAny(text, "0123456789") {
		return "", false
	}
	x, present, _ := r.number(c)
	if plain, isPlain := parseFinite(text); !present || isPlain && plain == x {
		return text, present
	}
	return strconv.FormatFloat(x, 'f', -1, 64), true
}

func (r *Row) number(c *Column) (x float64, present bool, err error) {
	if r.table.isQuery() {
		if x, isNumber := r.table.query.Row[c.index].number(); isNumber {
			return x, true, nil
		}
	}
	text := r.cell(c)
	if isMissing(text) {
		return 0, false, nil
	}
	if x, ok := parseBoolean(text); ok {
		return x, true, nil
	}
	// With no delimiter the number had a type, so its point is a decimal point.
	if r.table.delimiter == "" || c.decimal.value == decimalPoint || isDigits(text) {
		if x, ok := parseFinite(text); ok {
			return x, true, nil
		}
	}
	x, err = r.writtenNumber(c, text)
	return x, err == nil, err
}

func (r *Row) writtenNumber(c *Column, text string) (float64, error) {
	withPoint, withComma := parseWith(text, decimalPoint), parseWith(text, decimalComma)
	shown := onlyMark(withPoint, withComma)
	switch {
	case !withPoint.ok && !withComma.ok:
		return 0, r.Errorf(c, "%.60q is not a %s", text, whatNumbersAre(text))
	case withPoint == withComma:
		return withPoint.x, nil
	case shown == 0:
		if err := c.decimal.settle(r, c, markShown); err != nil {
			return 0, err
		}
	case !c.decimal.agrees(shown, r.line):
		return 0, r.Errorf(c, "%.60q does not fit the decimal %s of %s; write the whole column one way",
			text, c.decimal.value, c.decimal.origin(r.spelling().Name(setting.Decimal)))
	}
	switch delimiter := r.table.delimiter; {
	case c.decimal.value == decimalComma:
		return withComma.x, nil
	case c.decimal.value == decimalPoint:
	case strings.Contains(text, ",") || delimiter == ";":
		return 0, r.Errorf(c, "%q is %v with %s and %v with %s, and no other cell of the column says which", text,
			withPoint.x, r.spelling().With(setting.Decimal, "point"),
			withComma.x, r.spelling().With(setting.Decimal, "comma"))
	default:
		// Only programs that write a decimal point put commas between cells.
		if c.decimal.value, c.decimal.line = decimalPoint, r.line; delimiter != "," {
			r.table.assume("In column %q, %s was read with a decimal point; if it means %v, give %s.",
				c.name, text, withComma.x, r.spelling().With(setting.Decimal, "comma"))
		}
	}
	return withPoint.x, nil
}

func whatNumbersAre(text string) string {
	if x, _ := strconv.ParseFloat(text, 64); math.IsInf(x, 0) {
		return "finite number; leave the cell empty if there is no value"
	}
	return "number; write digits with no unit or sign of currency, true or false, or leave the cell empty"
}

type parsed struct {
	x  float64
	ok bool
}

// markShown returns the decimal mark of a number that can be read in only one way.
func markShown(text string) decimalMark {
	return onlyMark(parseWith(text, decimalPoint), parseWith(text, decimalComma))
}

func onlyMark(withPoint, withComma parsed) decimalMark {
	switch {
	case withPoint.ok == withComma.ok:
		return 0
	case withPoint.ok:
		return decimalPoint
	}
	return decimalComma
}

// Groups of two before the last are Indian style.
var (
	groupedWithPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(([,' ]\d{3})+|(,\d{2})+,\d{3})(\.\d+)?$`)
	groupedWithComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d+)?$`)
	typography       = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
)

// parseWith reads a number that has the given decimal mark, and perhaps thousands separators.
func parseWith(text string, mark decimalMark) parsed {
	if !isASCII(text) {
		text = typography.Replace(text)
	}
	separators, grouped := ",' ", groupedWithPoint
	if mark == decimalComma {
		separators, grouped = ".' ", groupedWithComma
	}
	if first := strings.IndexAny(text, separators); first >= 0 {
		// The cheap tests spare most cells the pattern.
		group := text[first+1:]
		if text[0] == '0' || len(group) < 3 || len(group) > 3 && isDigits(group[:4]) || !grouped.MatchString(text) {
			return parsed{}
		}
		text = strings.Map(func(r rune) rune {
			if strings.ContainsRune(separators, r) {
				return -1
			}
			return r
		}, text)
	}
	if mark == decimalComma {
		text = strings.Replace(text, ",", ".", 1)
	}
	x, ok := parseFinite(text)
	return parsed{x, ok}
}

func parseFinite(text string) (float64, bool) {
	x, err := strconv.ParseFloat(text, 64)
	// ParseFloat also takes Go's own hexadecimal and 1_000.
	if err != nil || math.IsInf(x, 0) || math.IsNaN(x) || hasByte(text, func(b byte) bool { return b == 'x' || b == 'X' || b == '_' }) {
		return 0, false
	}
	return x, true
}

func parseBoolean(text string) (x float64, ok bool) {
	if isDigit(text[0]) {
		return 0, false
	}
	for _, words := range [...][2]string{{"false", "true"}, {"no", "yes"}, {"f", "t"}, {"n", "y"}} {
		for value, word := range words {
			if strings.EqualFold(text, word) {
				return float64(value), true
			}
		}
	}
	return 0, false
}
