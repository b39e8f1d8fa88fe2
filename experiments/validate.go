package experiments

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/base/layout"
)

const (
	maxVariants     = 100
	maxTags         = 20
	maxSegments     = 20
	maxOverrides    = 10_000
	maxKeyBytes     = 128
	maxNameBytes    = 256
	maxPayloadBytes = 64 << 10
	maxWeight       = 1e300
)

var keyPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]*$`)

// checker keeps the first fault, so that validation reads as a list of requirements.
type checker struct{ err error }

func (c *checker) require(ok bool, field, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = invalid(field, format, args...)
	}
}

func (c *checker) key(field, key string) {
	c.require(key != "", field, "is required")
	c.require(len(key) <= maxKeyBytes, field, "is longer than %d bytes", maxKeyBytes)
	c.require(keyPattern.MatchString(key), field,
		"%q must start with a lower-case letter or digit, and go on with those or _ . -", key)
}

func (c *checker) name(field, name string) {
	c.require(strings.TrimSpace(name) != "", field, "is required")
	c.require(len(name) <= maxNameBytes, field, "is longer than %d bytes", maxNameBytes)
	c.require(utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl), field, "must be printable text")
}

func (c *checker) finite(field string, x *float64) {
	c.require(x == nil || !math.IsNaN(*x) && !math.IsInf(*x, 0), field, "must be a finite number")
}

// validate expects a definition with its defaults written out.
func (d Definition) validate() error {
	var c checker
	c.key("key", d.Key)
	c.filing(d)
	c.variants(d)
	c.audience(d)
	_, err := time.LoadLocation(d.Timezone)
	c.require(err == nil && d.Timezone != "Local", "timezone", "%q is not an IANA zone such as UTC or Europe/Paris", d.Timezone)
	if d.Design != nil && c.err == nil {
		c.design(d)
	}
	c.analysis(d)
	if c.allocation(d); d.Tuning != nil {
		c.tuning(d.Tuning, d.Decision)
	}
	return c.err
}

func (c *checker) filing(d Definition) {
	if d.Owner != "" {
		c.name("owner", d.Owner)
	}
	c.require(len(d.Tags) <= maxTags, "tags", "has %d entries; the limit is %d", len(d.Tags), maxTags)
	for i, tag := range d.Tags[:min(len(d.Tags), maxTags)] {
		at := fmt.Sprintf("tags[%d]", i)
		c.name(at, tag)
		c.require(slices.Index(d.Tags, tag) == i, at, "%q is listed twice", tag)
	}
}

func (c *checker) variants(d Definition) {
	variants := d.Variants
	c.require(len(variants) >= 2 || len(variants) == 1 && d.Design.Is(Watch), "variants",
		"needs a control and at least one treatment")
	c.require(len(variants) <= maxVariants, "variants", "has %d entries; the limit is %d", len(variants), maxVariants)
	if c.err != nil {
		return
	}
	weights := make([]float64, len(variants))
	for i, v := range variants {
		at := fmt.Sprintf("variants[%d].", i)
		c.name(at+"key", v.Key)
		c.require(variantIndex(variants, v.Key) == i, at+"key", "%q is listed twice", v.Key)
		c.require(*v.Weight > 0 && *v.Weight < maxWeight, at+"weight", "must be a positive number")
		c.require(len(v.Payload) <= maxPayloadBytes, at+"payload", "is larger than %d bytes", maxPayloadBytes)
		c.require(len(v.Payload) == 0 || json.Valid(v.Payload), at+"payload", "is not JSON")
		c.finite(at+"threshold", v.Threshold)
		weights[i] = *v.Weight
	}
	for i, size := range layout.Sizes(weights) {
		c.require(size > 0, fmt.Sprintf("variants[%d].weight", i), "is under a millionth of the total, so no unit would get it")
	}
}

// maxThompsonArms keeps each arm's floor at 1% or more.
const maxThompsonArms = 20

func (c *checker) allocation(d Definition) {
	c.require(d.Allocation == "" || d.Allocation == Thompson, "allocation", "%q is not thompson; leave it out to go by the weights", d.Allocation)
	if c.err != nil || d.Allocation == "" {
		return
	}
	p := d.Decision
	c.require(d.Sticky, "sticky", "must be true with Thompson sampling, or units would change variant each day")
	c.require(d.Tuning == nil, "allocation", "cannot be thompson with tuning, whose search needs its arms measured alike")
	c.require(p.Primary != "", "decision.primary", "is required with Thompson sampling: it is what the shares follow")
	c.require(p.Method != Hybrid, "decision.method", "must be sequential with Thompson sampling: the results choose each arm's size, so no final look is valid")
	c.require(d.mostTreatments() < maxThompsonArms, "variants", "Thompson sampling takes at most %d arms, with the control and any that may be added", maxThompsonArms)
	for i, v := range d.Variants {
		c.require(*v.Weight == *d.Variants[0].Weight, fmt.Sprintf("variants[%d].weight", i), "Thompson sampling starts with equal shares; leave the weights out, and use traffic to limit the risk")
	}
	wait := d.Window(p.Primary) + d.OutcomeDelay
	c.require(4*time.Duration(wait).Hours() <= 24*float64(*p.MaxDays), "decision.primary",
		"its window and outcome_delay come to %s, over a quarter of max_days (%d), so Thompson sampling would learn too late", wait, *p.MaxDays)
}

func (c *checker) audience(d Definition) {
	c.require(*d.Traffic >= 0 && *d.Traffic <= 1, "traffic", "must be a share from 0 to 1, such as 0.2 for 20%%")
	_, err := eligibility.Compile(d.Eligibility)
	c.require(err == nil, "eligibility", "%v", err)
	if l := d.Layer; l != nil {
		c.key("layer.name", l.Name)
		c.require(l.From >= 0 && l.From < 1, "layer.from", "must be at least 0 and under 1")
		c.require(l.To > l.From && l.To <= 1, "layer.to", "must be over layer.from and at most 1")
	}
	if d.Holdout != "" {
		c.key("holdout", d.Holdout)
		c.require(d.Holdout != d.Key, "holdout", "an experiment cannot be its own holdout")
	}
	c.require(len(d.Overrides) <= maxOverrides, "overrides", "has %d entries; the limit is %d", len(d.Overrides), maxOverrides)
	c.require(len(d.Segments) <= maxSegments, "segments", "has %d entries; the limit is %d", len(d.Segments), maxSegments)
	if c.err != nil {
		return
	}
	for _, unit := range slices.Sorted(maps.Keys(d.Overrides)) {
		c.require(validUnit(unit), "overrides", "a unit id must be 1 to %d bytes long", maxUnitBytes)
		c.require(variantIndex(d.Variants, d.Overrides[unit]) >= 0, "overrides."+unit, "%q is not one of the variants", d.Overrides[unit])
	}
	for i, name := range d.Segments {
		at := fmt.Sprintf("segments[%d]", i)
		c.name(at, name)
		c.require(slices.Index(d.Segments, name) == i, at, "%q is listed twice", name)
	}
}
