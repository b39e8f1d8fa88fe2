package experiments

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
)

// Portable is an Entry as it has been compiled, so that an SDK in another language neither parses a rule, nor rounds a
// share to buckets, nor knows the designs by name. Times are in microseconds, which JSON keeps whole.
type Portable struct {
	// Condition is nil where everyone is eligible.
	Condition *eligibility.Tree `json:"condition,omitempty"`
	Start     int64             `json:"start_us,omitempty"`
	// Layer and Traffic are nil where they hold every bucket, and Watched where it holds none.
	Layer   *Buckets `json:"layer,omitempty"`
	Traffic *Buckets `json:"traffic,omitempty"`
	Watched *Buckets `json:"watched,omitempty"`
	// Scope is that of the Ranges.
	Scope  string  `json:"scope"`
	Ranges []Range `json:"ranges"`
	// Clusters is nil where the variant is drawn for the unit.
	Clusters *Clusters `json:"clusters,omitempty"`
	// With Blends an enrolled unit is Interleaved, and with ServesControl it is assigned the control.
	Blends        bool `json:"blends,omitempty"`
	ServesControl bool `json:"serves_control,omitempty"`
}

// Buckets are those from From, and before To. Their Scope is its hash, in hexadecimal.
type Buckets struct {
	Scope string `json:"scope"`
	From  int    `json:"from"`
	To    int    `json:"to"`
}

// Clusters says what a variant is drawn for: the value of the attribute By, if there is one, and any Block of time.
type Clusters struct {
	By    string `json:"by,omitempty"`
	Block int64  `json:"block_us,omitempty"`
}

// Published returns one of the Decider's entries as SDKs get it: with its Portable form, unless this release cannot
// run it, and with nothing of a draft that is not served.
func (d *Decider) Published(e Entry) Entry {
	c := d.experiments[e.Key]
	if e.Status == Draft {
		e = e.servedAsDraft()
		c, _ = compileEntry(e, d.clock)
	}
	if c != nil && !c.isUnreadable {
		e.Portable = c.portable(e.Start)
	}
	return e
}

// servedAsDraft keeps the control, and the variants that overrides name. An interleaving also keeps its treatment's
// key, under which callers give a ranking.
func (e Entry) servedAsDraft() Entry {
	served := Entry{Key: e.Key, Status: e.Status, Overrides: e.Overrides, Requires: e.Requires}
	blends := e.Design.traits().blends
	if blends {
		served.Design = e.Design
	}
	overridden := slices.Collect(maps.Values(e.Overrides))
	for i, v := range e.Variants {
		switch {
		case i == 0 || slices.Contains(overridden, v.Key):
			served.Variants = append(served.Variants, v)
		case blends:
			served.Variants = append(served.Variants, EntryVariant{Key: v.Key, Weight: v.Weight})
		}
	}
	return served
}

func (c *compiled) portable(start time.Time) *Portable {
	p := &Portable{
		Condition: c.rule.Tree(), Layer: c.layer.unlessWhole(), Traffic: c.traffic.unlessWhole(),
		Scope: hexadecimal(c.variantScope), Blends: c.blends, ServesControl: c.servesControl,
	}
	if !start.IsZero() { // rounded up, so that a clock of microseconds passes it when it passes the start
		p.Start = start.Add(time.Microsecond - 1).UnixMicro()
	}
	if c.watched.to > 0 {
		p.Watched = c.watched.buckets()
	}
	for _, r := range c.ranges {
		p.Ranges = append(p.Ranges, Range(r))
	}
	if c.drawsClusters {
		if time.Duration(c.design.Block)%time.Microsecond != 0 {
			return nil
		}
		p.Clusters = &Clusters{By: c.design.By, Block: time.Duration(c.design.Block).Microseconds()}
	}
	return p
}

func (s span) buckets() *Buckets { return &Buckets{hexadecimal(s.scope), s.from, s.to} }

func (s span) unlessWhole() *Buckets {
	if s.to-s.from == bucketing.Buckets {
		return nil
	}
	return s.buckets()
}

func hexadecimal(s bucketing.Scope) string { return strconv.FormatUint(uint64(s), 16) }
