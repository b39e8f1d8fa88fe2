package experiments

import (
	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/base/draw"
)

// Cluster names the attribute that the decision went by, if any, and gives the hash of what the variant was
// drawn for: the cluster, or the region and block. Both are zero outside a cluster or switchback design.
func (d *Decision) Cluster() (by string, drawn bucketing.Unit) {
	if d.drawn == 0 {
		return "", 0
	}
	return d.source.design.By, d.drawn
}

// findCluster returns the hash of the unit's cluster, and in a switchback that of its region's present block.
func (c *compiled) findCluster(attrs []eligibility.Attribute) (drawn bucketing.Unit, block int, found bool) {
	drawn, found = onlyRegion, c.design.By == ""
	for i := 0; i < len(attrs) && !found; i++ {
		if attrs[i].Name() == c.design.By {
			if drawn, found = hashOf(&attrs[i]); !found {
				break
			}
		}
	}
	if !found {
		return 0, 0, false
	}
	if c.design.Block != 0 {
		block = draw.Block(c.start, int64(c.design.Block), c.clock().UnixNano())
	}
	return draw.Nth(drawn, uint64(block)), block, true
}

var onlyRegion = bucketing.NewUnit("")

// hashOf takes a value as a segment has it, so that 42 and "42" are one cluster.
func hashOf(a *eligibility.Attribute) (_ bucketing.Unit, valid bool) {
	if text := a.Text(); text != "" {
		return bucketing.NewUnit(text), validUnit(text)
	}
	var room [32]byte
	text := a.AppendText(room[:0])
	return bucketing.Unit(xxhash.Sum64(text)), len(text) > 0 && len(text) <= maxUnitBytes
}
