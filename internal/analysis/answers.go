package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// classCounts counts rows by class.
type classCounts map[string]int

func (c classCounts) add(s *multiclassSample, rows []int) {
	counts := make([]int, len(s.names.Texts))
	for _, class := range rows {
		counts[class]++
	}
	for class, n := range counts {
		if n > 0 {
			c[s.names.Texts[class]] += n
		}
	}
}

func (c classCounts) rows(counted func(class string, n int) bool) (rows int) {
	for class, n := range c {
		if counted(class, n) {
			rows += n
		}
	}
	return rows
}

func (c classCounts) total() int { return c.rows(func(string, int) bool { return true }) }

func (c classCounts) numbers() int {
	return c.rows(func(class string, _ int) bool { _, err := strconv.ParseFloat(class, 64); return err == nil })
}

// complete reports whether further rows would seldom bring a new class: few have a class to themselves.
func (c classCounts) complete() bool {
	const leastRows = 20
	return c.total() >= leastRows && 10*c.rows(func(_ string, n int) bool { return n == 1 }) <= c.total()
}

func (c classCounts) commonest() string {
	const shown = 4
	classes := slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(c[b]-c[a], cmp.Compare(a, b)) })
	classes = classes[:min(len(classes), shown)]
	for i, class := range classes {
		classes[i] = fmt.Sprintf("%.40q", class)
	}
	return strings.Join(classes, ", ")
}

// ClassMismatch says how a classifier's answers are in other terms than the labels, or is empty.
// A model that mostly gives one answer of its own, such as "unknown", is bad and not mismatched.
func (a *Analyzer) ClassMismatch() string {
	labels := classCounts{}
	for _, arm := range a.arms {
		s, classifies := arm.sample.(*multiclassSample)
		if !classifies {
			return ""
		}
		if labels.add(s, s.labels); a.plan.Paired {
			break
		}
	}
	for i, arm := range a.arms {
		s, foreign := arm.sample.(*multiclassSample), classCounts{}
		foreign.add(s, s.predicted)
		maps.DeleteFunc(foreign, func(class string, _ int) bool { return labels[class] > 0 })
		numbersForNames := foreign.numbers() == foreign.total() && labels.numbers() == 0
		if 2*foreign.total() > len(s.predicted) && (numbersForNames || len(foreign) > 1 && (labels.complete() || foreign.numbers() == 0 && labels.numbers() == labels.total())) {
			return fmt.Sprintf("%s of %s answers of %s are no label's class: it answers %s, and the labels are %s.",
				report.Count(foreign.total()), report.Count(len(s.predicted)), a.plan.Variants[i].Key, foreign.commonest(), labels.commonest())
		}
	}
	return ""
}

// EmptyRankings counts the served rankings with no item, and has a sentence on each variant that has some.
func (a *Analyzer) EmptyRankings() (total int, sentences []string) {
	for arm, n := range a.emptyRankings {
		if total += n; n > 0 {
			sentences = append(sentences, fmt.Sprintf("Requests for which %s ranked nothing, and which score 0: %s.", a.plan.Variants[arm].Key, report.Count(n)))
		}
	}
	return total, sentences
}
