package join

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// gainWindow holds each item's gain, by the labels in a stretch of one list. Rankings that
// name no request share their labels, so it moves along them instead of reading them again for each.
type gainWindow struct {
	// earliest makes an item's first label count, and not its last.
	earliest bool
	// earnable, if set, has the gains that labels can have, of which an item's largest counts. earned counts each item's labels by them.
	earnable []float64
	earned   []int
	labels   []*scan.Row
	from, to int

	items    index
	labelled []labelledItem
	// next links the labels of an item.
	next []int
	// levels counts the relevant items by gain, highest first.
	levels   []gainLevel
	relevant int
}

// labelledItem has the places of an item's labels; first is -1 once the window has left them all.
type labelledItem struct {
	first, last int
	listed      bool
	// counts is where its own begin in earned.
	counts int
}

type gainLevel struct {
	gain  float64
	items int
}

// forget empties the window, before the labels of another unit take the place of those that it is over.
func (w *gainWindow) forget() { w.labels = nil }

// moveTo makes the window labels[from:to].
func (w *gainWindow) moveTo(labels []*scan.Row, from, to int) {
	if len(w.labels) == 0 || &w.labels[0] != &labels[0] || from < w.from || to < w.to {
		w.items.reset()
		w.labels, w.from, w.to, w.labelled, w.levels, w.relevant = labels, from, from, w.labelled[:0], w.levels[:0], 0
		w.earned = w.earned[:0]
		w.next = slices.Grow(w.next[:0], len(labels))[:len(labels)]
	}
	for ; w.to < to; w.to++ {
		at, known := w.items.getOrAdd(labels[w.to].Item, len(w.labelled))
		if !known {
			w.labelled = append(w.labelled, labelledItem{first: -1, counts: len(w.earned)})
			w.earned = append(w.earned, make([]int, len(w.earnable))...)
		}
		item := &w.labelled[at]
		if w.count(item, -1); item.first < 0 {
			item.first = w.to
		} else {
			w.next[item.last] = w.to
		}
		item.last = w.to
		w.earn(item, labels[w.to], 1)
		w.count(item, 1)
	}
	for ; w.from < from; w.from++ {
		at, _ := w.items.get(labels[w.from].Item)
		item := &w.labelled[at]
		w.count(item, -1)
		w.earn(item, labels[w.from], -1)
		if item.first = w.next[w.from]; item.last == w.from {
			item.first = -1
		}
		w.count(item, 1)
	}
}

func (w *gainWindow) earn(item *labelledItem, label *scan.Row, change int) {
	if at := slices.Index(w.earnable, label.Value); at >= 0 {
		w.earned[item.counts+at] += change
	}
}

func (w *gainWindow) gain(item *labelledItem) (largest float64) {
	switch {
	case item.first < 0:
		return 0
	case w.earnable != nil:
		for at, gain := range w.earnable {
			if w.earned[item.counts+at] > 0 {
				largest = max(largest, gain)
			}
		}
		return largest
	case w.earliest:
		return w.labels[item.first].Value
	}
	return w.labels[item.last].Value
}

// count adds an item to its level, or takes it out.
func (w *gainWindow) count(item *labelledItem, change int) {
	gain := w.gain(item)
	if gain == 0 {
		return
	}
	at, found := slices.BinarySearchFunc(w.levels, gain, func(l gainLevel, gain float64) int { return cmp.Compare(gain, l.gain) })
	if !found {
		w.levels = slices.Insert(w.levels, at, gainLevel{gain: gain})
	}
	if w.levels[at].items, w.relevant = w.levels[at].items+change, w.relevant+change; w.levels[at].items == 0 {
		w.levels = slices.Delete(w.levels, at, at+1)
	}
}

// giveGains gives a request's truth the gains of the items that were ranked, and of the rest what metrics down to a
// depth need.
func (w *gainWindow) giveGains(request *plan.Request, truth *plan.Truth, depth int) {
	for _, output := range request.Outputs {
		for _, ranked := range output.Items {
			if at, found := w.items.get(ranked); found && !w.labelled[at].listed && w.gain(&w.labelled[at]) > 0 {
				truth.Gains, w.labelled[at].listed = append(truth.Gains, plan.Gain{Item: ranked, Value: w.gain(&w.labelled[at])}), true
				w.count(&w.labelled[at], -1)
			}
		}
	}
	truth.Unranked, truth.BestUnranked = w.relevant, truth.BestUnranked[:0]
	for _, level := range w.levels[:min(depth, len(w.levels))] {
		for range min(level.items, depth-len(truth.BestUnranked)) {
			truth.BestUnranked = append(truth.BestUnranked, level.gain)
		}
	}
	for _, g := range truth.Gains {
		at, _ := w.items.get(g.Item)
		w.labelled[at].listed = false
		w.count(&w.labelled[at], 1)
	}
}
