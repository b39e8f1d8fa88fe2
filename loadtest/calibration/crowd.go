package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// person is a unit, with the leanings that make its visits alike.
type person struct {
	id   string
	hash uint64
	// It buys, or crashes, if the world's share of those who do is over this.
	buysAt, crashesAt float64
	bias              float64
	// traits seeds what else a hazard needs to know of the person.
	traits uint64
	isBot  bool
	place  *place
	// firstAt is the time of the first visit, and firstDay its day.
	firstAt  int64
	firstDay int
	// variant is set once it has been enrolled.
	variant string
	// isTriggered is set once the models have disagreed on one of its requests.
	isTriggered bool

	// These are the store's. linkedExtra marks the outcomes of the person's other id, and is 0 until that is linked.
	isExposed   bool
	linkedExtra int32
	rows        []scan.Row
}

// place is a city or a region. A life with no design has one, with no name.
type place struct {
	attributes []eligibility.Attribute
	extra      int32
	// level multiplies fares, as pastLevel did before the start. The one tells only a little of the other.
	level, pastLevel float64
	isGiant          bool
}

// crowd is all who come during a life. They go on coming, and get the control, when the experiment does not serve them.
type crowd struct {
	life
	random *rand.Rand
	store  *store
	places []*place
	// acts has what people do for the primary and for any guardrail.
	acts []func(*visit)
	// due lists, by day, who comes back then.
	due map[int][]*person
	// retrying is the arm whose model makes people try again.
	retrying int
	// now is the clock of both deciders. yesterdays is that of a node that hears of changes a few hours late.
	now                time.Time
	todays, yesterdays *experiments.Decider
	// hadHugePurchase lets the hazard of that name strike only once.
	hadHugePurchase bool
	// complainers has the ids of those who have asked for the control since the owner last read a report.
	complainers []string
	// current is the visit at hand, whose slices are reused for the next.
	current visit
}

// historyDays is how long the application had been sending outcomes when the experiment started.
const historyDays = 14

func newCrowd(l life) *crowd {
	random := rand.New(rand.NewPCG(l.seed, 10+l.people))
	c := &crowd{life: l, random: random, store: newStore(), due: map[int][]*person{}, retrying: random.IntN(2)}
	for _, name := range l.deciding() {
		c.acts = append(c.acts, measures[name].act)
	}
	c.store.retention = l.retention
	c.foundPlaces()
	// These people never come back. More of them would tell a report nothing more.
	for today := -historyDays; today < 0; today++ {
		for range min(l.unitsADay, 1000) {
			c.play(c.newVisit(c.newPerson(), today))
		}
	}
	return c
}

func (c *crowd) foundPlaces() {
	count := cityCount
	switch design := measures[c.primary].design; {
	case design == nil || design.By == "":
		c.places = []*place{{level: 1}}
		return
	case design.Is(experiments.Switchback):
		count = regionCount
	}
	for i := range count {
		name := strconv.Itoa(i)
		level := 0.8 + 0.4*c.random.Float64()
		c.places = append(c.places, &place{
			attributes: []eligibility.Attribute{eligibility.String(placeAttribute, name)},
			extra:      c.store.addExtra(scan.Extra{Cluster: name}),
			level:      level,
			pastLevel:  level * (0.6 + 0.8*c.random.Float64()),
		})
	}
	if c.giantShare > 0 {
		c.places[0].isGiant = true
		c.places[0].level = 1
	}
}

func (c *crowd) newPerson() *person {
	p := &person{
		id:        strconv.FormatUint(c.random.Uint64(), 36),
		buysAt:    c.random.Float64(),
		crashesAt: c.random.Float64(),
		bias:      0.5 * c.random.NormFloat64(),
		traits:    c.random.Uint64(),
		place:     c.places[0],
	}
	p.hash = uint64(bucketing.NewUnit(p.id))
	if c.giantShare == 0 {
		p.place = pick(c.random, c.places...)
	} else if c.random.Float64() >= c.giantShare {
		p.place = pick(c.random, c.places[1:]...)
	}
	return p
}

// meanGap sets the days between a person's visits: one, and the whole days of an exponential with this mean.
const meanGap = 3

// live plays one day, with each visit decided by the product's own Decider.
func (c *crowd) live(e experiments.Experiment, today int) {
	snapshot := experiments.Snapshot{Experiments: []experiments.Entry{e.Entry()}}
	c.now = endOf(today)
	c.yesterdays = c.todays
	c.todays = must(experiments.Compile(snapshot, func() time.Time { return c.now }))
	c.store.advance(endOf(today + 1))
	for range c.unitsADay {
		c.due[today] = append(c.due[today], c.newPerson())
	}
	// One day in four brings a bot, of up to 1,000 visits.
	if c.has(bots) && c.random.IntN(4) == 0 {
		bot := c.newPerson()
		bot.isBot = true
		c.due[today] = append(c.due[today], slices.Repeat([]*person{bot}, 1+c.random.IntN(1000))...)
	}
	for _, p := range c.due[today] {
		c.serve(&e, c.newVisit(p, today))
		if !p.isBot && c.random.Float64() < c.returns {
			next := today + 1 + int(meanGap*c.random.ExpFloat64())
			c.due[next] = append(c.due[next], p)
		}
	}
	delete(c.due, today)
}

// newVisit returns one in the control, at a random time of a day. It is valid until the next.
func (c *crowd) newVisit(p *person, today int) *visit {
	c.current = visit{
		crowd: c, life: &c.life, random: c.random, person: p,
		at: endOf(today).UnixNano(), day: today, isFirst: p.firstAt == 0,
		season: 1, lift: 1, missShare: 0.5,
		rows: c.current.rows[:0], unowned: c.current.unowned[:0], shadows: c.current.shadows[:0],
	}
	v := &c.current
	if !p.isBot || !v.isFirst { // a bot's visits are in no order, so its first is at midnight
		v.at += c.random.Int64N(int64(day))
	}
	if v.isFirst {
		p.firstAt = v.at
		p.firstDay = today
	}
	if c.has(drift) {
		v.season += 0.6 * math.Sin(float64(today)/4)
	}
	return v
}

func (c *crowd) serve(e *experiments.Experiment, v *visit) {
	p := v.person
	decision := c.decide(e.Key, v)
	armOf := func(key string) int {
		return slices.IndexFunc(e.Variants, func(variant experiments.Variant) bool { return variant.Key == key })
	}
	v.arm = armOf(decision.Variant)
	for _, shadow := range decision.Shadows {
		v.shadows = append(v.shadows, armOf(shadow.Variant))
	}
	v.enrolled = decision.Enrolled
	if c.gaining(v.arm) {
		v.gain = c.gain
	}
	if v.arm != control {
		v.harm = c.harm
	}
	c.play(v)
	// A switchback needs an exposure in each block.
	if v.enrolled && !v.staysAway && (p.variant == "" || e.Design.Is(experiments.Switchback)) {
		p.variant = decision.Variant
		c.store.send(p, scan.Row{
			Stream: scan.Exposures, Variant: uint8(v.arm + 1), Phase: 1, Period: uint32(decision.Period),
			Time: v.after(v.exposureDelay), Extra: p.place.extra,
		})
	}
}

func (c *crowd) decide(key string, v *visit) experiments.Decision {
	p := v.person
	c.now = time.Unix(0, v.at)
	decision := c.todays.Decide(key, p.id, p.place.attributes, p.variant)
	if c.yesterdays != nil && v.at%int64(day) < int64(3*time.Hour) && v.at%2 == 0 {
		if late := c.yesterdays.Decide(key, p.id, p.place.attributes, p.variant); late.Period != decision.Period {
			return late
		}
	}
	return decision
}

// play has the person act, under the life's hazards, and sends the events.
func (c *crowd) play(v *visit) {
	for _, h := range c.hazards {
		if h.behave != nil {
			h.behave(v, h)
		}
	}
	if v.staysAway {
		return
	}
	for _, act := range c.acts {
		act(v)
	}
	for _, h := range c.hazards {
		if h.rewrite != nil {
			h.rewrite(v, h)
		}
	}
	for _, row := range v.rows {
		c.store.send(v.person, row)
	}
	for _, row := range v.unowned {
		c.store.send(nil, row)
	}
}

// visitsPerUnit is the mean over all who have come by the last day.
func (l life) visitsPerUnit() float64 {
	// visits has the chance of a visit at each age, in days.
	visits := make([]float64, l.days)
	visits[0] = 1
	longer := math.Exp(-1.0 / meanGap)
	total := 0.0
	for age := range visits {
		for gap := 1; gap <= age; gap++ {
			visits[age] += visits[age-gap] * l.returns * (1 - longer) * math.Pow(longer, float64(gap-1))
		}
		total += visits[age] * float64(l.days-age)
	}
	return total / float64(l.days)
}
