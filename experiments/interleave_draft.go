package experiments

import (
	"cmp"
	"sync"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/internal/base/draw"
)

// team says which ranker picked an item of a blend.
type team uint8

const (
	// noTeam is that of an item which earns no credit.
	noTeam team = iota
	controlTeam
	treatmentTeam
)

// draft is the scratch space of one blend. Items get numbers, so that each text is looked up only once.
type draft struct {
	numbers map[string]int
	// lastListedBy and placed go by an item's number.
	lastListedBy       []team
	placed             []bool
	control, treatment ranker
}

var drafts = sync.Pool{New: func() any { return &draft{numbers: map[string]int{}} }}

// ranker is one side of a draft.
type ranker struct {
	// items are best first, and numbers follows them. next is the place of the item on offer.
	items   []string
	numbers []int
	next    int
}

// blend fills the list in rounds. Each ranker offers its best item that is not yet placed. The same item is placed
// once, for no team, and different ones in the order of a coin. When a ranker runs out, the other's items earn nothing.
func (b *Blend) blend(unit string, r Rankings) error {
	d := drafts.Get().(*draft)
	defer d.release()
	if err := d.list(&d.control, controlTeam, b.source.assigned[0].Variant, r); err != nil {
		return err
	}
	if err := d.list(&d.treatment, treatmentTeam, b.source.assigned[1].Variant, r); err != nil {
		return err
	}
	control, treatment := &d.control, &d.treatment
	length := min(cmp.Or(r.Length, max(len(control.items), len(treatment.items))), len(d.placed))
	b.Items = make([]string, 0, length)
	b.teams = make([]team, 0, length)
	place := func(from *ranker, credited team) {
		if len(b.Items) < length {
			b.Items = append(b.Items, from.items[from.next])
			b.teams = append(b.teams, credited)
			d.placed[from.numbers[from.next]] = true
		}
	}

	coins := draw.Nth(bucketing.NewUnit(unit), uint64(bucketing.NewUnit(r.Request)))
	for round := uint64(1); len(b.Items) < length; round++ {
		controlOffer := control.offer(d.placed)
		treatmentOffer := treatment.offer(d.placed)
		switch {
		case controlOffer == noOffer:
			place(treatment, noTeam)
		case treatmentOffer == noOffer || treatmentOffer == controlOffer:
			place(control, noTeam)
		case b.source.variantScope.Bucket(draw.Nth(coins, round)) < bucketing.Buckets/2:
			place(control, controlTeam)
			place(treatment, treatmentTeam)
		default:
			place(treatment, treatmentTeam)
			place(control, controlTeam)
		}
	}
	return nil
}

// list gives a side its variant's ranking, and numbers the items that are new to the draft.
func (d *draft) list(side *ranker, own team, variant string, r Rankings) error {
	*side = ranker{items: r.ByVariant[variant], numbers: side.numbers[:0]}
	for _, item := range side.items {
		number, known := d.numbers[item]
		if !known {
			number = len(d.placed)
			d.numbers[item] = number
			d.placed = append(d.placed, false)
			d.lastListedBy = append(d.lastListedBy, noTeam)
		}
		if d.lastListedBy[number] == own {
			return invalid("rankings."+variant, "lists %.60q twice", item)
		}
		d.lastListedBy[number] = own
		side.numbers = append(side.numbers, number)
	}
	return nil
}

// noOffer is the offer of a ranker that has run out.
const noOffer = -1

// offer moves on to the ranker's best item that is not yet placed, and returns that item's number.
func (r *ranker) offer(placed []bool) int {
	for ; r.next < len(r.numbers); r.next++ {
		if number := r.numbers[r.next]; !placed[number] {
			return number
		}
	}
	return noOffer
}

// release empties the draft for the next blend, and lets go of the caller's texts.
func (d *draft) release() {
	clear(d.numbers)
	d.lastListedBy = d.lastListedBy[:0]
	d.placed = d.placed[:0]
	d.control.items = nil
	d.treatment.items = nil
	drafts.Put(d)
}
