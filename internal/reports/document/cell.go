package document

import (
	"fmt"
	"math"
	"strconv"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Cell is one entry of a table. Its kind says how people read it, and it keeps its exact value for programs.
// The zero Cell is blank: there is no such thing in this row. A number that is undefined reads "n/a" instead.
type Cell struct {
	kind  kind
	words string
	value float64
	// high is the upper end of an interval, whose lower end is value.
	high       float64
	isInterval bool
}

type kind uint8

// The kinds from countKind on are numbers.
const (
	blankKind kind = iota
	textKind
	signalKind
	countKind
	figureKind
	settingKind
	diffKind
	percentKind
	liftKind
	pValueKind
	chanceKind
	lossKind
)

// spellings write a defined number of each kind for people.
var spellings = map[kind]func(float64) string{
	countKind:   func(x float64) string { return report.Count(int(x)) },
	figureKind:  report.Figure,
	settingKind: func(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) },
	diffKind:    report.Signed,
	percentKind: report.Percent,
	liftKind:    report.SignedPercent,
	pValueKind:  report.PValue,
	chanceKind:  spellChance,
	lossKind:    spellLoss,
}

// undefined is a number that there is none of.
var undefined = Figure(math.NaN())

// Text is words, which may be a user's. It is blank if there are none.
func Text(words string) Cell { return wordsCell(textKind, words) }

// Signal is a judgement in one of our own words, such as better, worse or broken. It is blank if there is none.
func Signal[Word ~string](word Word) Cell { return wordsCell(signalKind, string(word)) }

func wordsCell(k kind, words string) Cell {
	if words == "" {
		return Cell{}
	}
	return Cell{kind: k, words: words}
}

// Count is a whole number, such as 12,000.
func Count[N ~int | ~float64](n N) Cell { return Cell{kind: countKind, value: float64(n)} }

// Figure is a measured value, such as 0.8312.
func Figure[N ~float64](x N) Cell { return Cell{kind: figureKind, value: float64(x)} }

// Setting is a number that someone writes in a configuration, such as a threshold. It has up to six digits.
func Setting[N ~float64](x N) Cell { return Cell{kind: settingKind, value: float64(x)} }

// Diff is a difference with its sign, such as +0.0123.
func Diff[N ~float64](x N) Cell { return Cell{kind: diffKind, value: float64(x)} }

// Percent is a share, such as 12.5%.
func Percent[N ~float64](share N) Cell { return Cell{kind: percentKind, value: float64(share)} }

// Lift is a share with its sign, such as +12.5%.
func Lift[N ~float64](share N) Cell { return Cell{kind: liftKind, value: float64(share)} }

// PValue is one, such as 0.031.
func PValue[N ~float64](p N) Cell { return Cell{kind: pValueKind, value: float64(p)} }

// Chance is a probability, which never reads as certainty.
func Chance(p float64) Cell { return Cell{kind: chanceKind, value: p} }

// Loss is a small share, such as 0.03%.
func Loss(share float64) Cell { return Cell{kind: lossKind, value: share} }

// Interval is two numbers of the kind that end makes, as in Interval(Diff, ci). With an end missing it has neither.
func Interval(end func(float64) Cell, i report.Interval) Cell {
	if !i.Defined() {
		i = report.Interval{math.NaN(), math.NaN()}
	}
	c := end(i[0])
	c.high = i[1]
	c.isInterval = true
	return c
}

// Parameter is the value of a tuned parameter, which may be a number or a choice of words.
func Parameter(value any) Cell {
	c := Text(report.Parameter(value))
	switch number := value.(type) {
	case float64:
		c.kind = figureKind
		c.value = number
	case int64:
		c.kind = countKind
		c.value = float64(number)
	}
	return c
}

// IsBlank reports whether the cell holds nothing.
func (c Cell) IsBlank() bool { return c.kind == blankKind }

// IsNumber reports whether the cell is a number or an interval, defined or not. Its String then holds no user's text.
func (c Cell) IsNumber() bool { return c.kind >= countKind }

// Defined reports whether the cell is a finite number, or an interval of two.
func (c Cell) Defined() bool { return c.IsNumber() && report.Number(c.value).Defined() }

// Number returns the exact value of a cell that is no interval. It is NaN unless the cell is Defined.
func (c Cell) Number() float64 {
	if !c.Defined() {
		return math.NaN()
	}
	return c.value
}

// Low returns the lower end of an interval.
func (c Cell) Low() Cell { return Cell{kind: c.kind, value: c.value} }

// High returns the upper end of an interval.
func (c Cell) High() Cell { return Cell{kind: c.kind, value: c.high} }

// String writes the cell for people.
func (c Cell) String() string {
	switch {
	case c.words != "" || c.IsBlank():
		return c.words
	case !c.Defined():
		return "n/a"
	case c.isInterval:
		return c.Low().String() + " to " + c.High().String()
	}
	return spellings[c.kind](c.value)
}

// Exact writes a number at full precision, for programs. It is empty unless the cell is Defined.
func (c Cell) Exact() string {
	switch {
	case !c.Defined():
		return ""
	case c.kind == countKind:
		return strconv.FormatInt(int64(c.value), 10)
	}
	return strconv.FormatFloat(c.value, 'g', -1, 64)
}

func spellChance(chance float64) string {
	switch {
	case chance > 0.99:
		return ">99%"
	case chance < 0.01:
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*chance)
}

func spellLoss(loss float64) string {
	if loss < 0.0001 {
		return "<0.01%"
	}
	return fmt.Sprintf("%.2f%%", 100*loss)
}
