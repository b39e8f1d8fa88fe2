package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

var lifeMetrics = []experiments.Metric{
	{Name: "bought", Kind: experiments.Conversion, Outcome: "purchase"},
	{Name: "revenue", Kind: experiments.Sum, Outcome: "purchase"},
	{Name: "minutes", Kind: experiments.Sum, Outcome: "minutes"},
	{Name: "p95_latency", Kind: experiments.Quantile, Quantile: new(0.95), Outcome: "latency", Better: experiments.Lower},
	{Name: "crashed", Kind: experiments.Conversion, Outcome: "crash", Better: experiments.Lower},
}

const (
	controlAUC = 0.8
	buyers     = 0.15
	crashers   = 0.1
)

// separation is how far apart two normal classes of unit variance lie, for an AUC.
func separation(auc float64) float64 { return math.Sqrt2 * distuv.UnitNormal.Quantile(auc) }

// person is a unit, with the leanings that make its visits alike.
type person struct {
	id string
	// It buys, or crashes, if the world's share of those who do is over this.
	buysAt, crashesAt float64
	bias              float64
	isBot             bool
	// variant is set once it has been enrolled.
	variant string
	rows    []scan.Row
}

// crowd is all who come during a life. They go on coming, and get the control, when the experiment does not serve them.
type crowd struct {
	life
	random   *rand.Rand
	outcomes []string
	people   []*person
	// due lists, by day, who comes back then.
	due map[int][]*person
	// retrying is the arm whose model makes people try again.
	retrying int
	// yesterdays is the decider of a node that hears of changes a few hours late.
	yesterdays *experiments.Decider
}

func newCrowd(l life, outcomes []string) *crowd {
	random := rand.New(rand.NewPCG(l.seed, 10+l.people))
	return &crowd{life: l, random: random, outcomes: outcomes, due: map[int][]*person{}, retrying: random.IntN(2)}
}

func (c *crowd) newPerson() *person {
	p := &person{id: strconv.FormatUint(c.random.Uint64(), 36), buysAt: c.random.Float64(), crashesAt: c.random.Float64(), bias: 0.5 * c.random.NormFloat64()}
	c.people = append(c.people, p)
	return p
}

// live plays one day, with each visit decided by the product's own Decider.
func (c *crowd) live(e experiments.Experiment, today int) {
	morning := start.Add(time.Duration(today) * day)
	decider := must(experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{e.Entry()}}, func() time.Time { return morning }))
	for range c.unitsADay {
		c.due[today] = append(c.due[today], c.newPerson())
	}
	// One day in four brings a bot, of up to 1,000 visits.
	if c.has(bots) && c.random.IntN(4) == 0 {
		bot := c.newPerson()
		bot.isBot, c.due[today] = true, append(c.due[today], slices.Repeat([]*person{bot}, 1+c.random.IntN(1000))...)
	}
	for _, p := range c.due[today] {
		at, decision := morning.UnixNano()+c.random.Int64N(int64(day)), decider.Decide(e.Key, p.id, nil, p.variant)
		if c.yesterdays != nil && at < morning.Add(3*time.Hour).UnixNano() && at%2 == 0 {
			if late := c.yesterdays.Decide(e.Key, p.id, nil, p.variant); late.Period != decision.Period {
				decision = late
			}
		}
		arm := slices.IndexFunc(e.Variants, func(v experiments.Variant) bool { return v.Key == decision.Variant })
		if decision.Enrolled && p.variant == "" {
			p.variant, p.rows = decision.Variant, append(p.rows, scan.Row{Variant: uint8(arm + 1), Phase: 1, Period: uint32(decision.Period), Time: morning.UnixNano(), Received: morning.UnixNano()})
		}
		if p.variant != "" {
			c.visit(p, visit{at, today, arm, decision.Enrolled})
		}
		// A person makes 2.5 visits on average.
		if next := today + 1 + int(3*c.random.ExpFloat64()); !p.isBot && c.random.Float64() < 0.6 {
			c.due[next] = append(c.due[next], p)
		}
	}
	c.yesterdays = decider
	delete(c.due, today)
}

type visit struct {
	at       int64
	day, arm int
	enrolled bool
}

func (c *crowd) log(p *person, r scan.Row) {
	r.Flags, r.Key, r.Received = event.HasValue, uint64(len(p.rows)), r.Time
	p.rows = append(p.rows, r)
}

func (c *crowd) logOutcome(p *person, name string, r scan.Row) {
	if i := slices.Index(c.outcomes, name); i >= 0 {
		r.Stream = uint8(scan.FirstOutcome + i)
		c.log(p, r)
	}
}

func (c *crowd) visit(p *person, v visit) {
	random, gain, harm, season := c.random, 0.0, 0.0, 1.0
	if c.gaining(v.arm) {
		gain = c.gain
	}
	if v.arm > 0 {
		harm = c.harm
	}
	if c.has(drift) {
		season += 0.6 * math.Sin(float64(v.day)/4)
	}
	if c.primary == "auc" && v.enrolled {
		c.predict(p, v, separation(controlAUC+gain), season)
	} else if p.isBot || p.buysAt < buyers*season*(1+gain) {
		c.logOutcome(p, "purchase", scan.Row{Time: v.at, Value: math.Exp(3 + p.bias + 1.2*random.NormFloat64())})
	}
	switch c.guardrail {
	case "minutes":
		c.logOutcome(p, "minutes", scan.Row{Time: v.at, Value: (1 - harm) * season * math.Exp(1+p.bias+0.5*random.NormFloat64())})
	case "p95_latency":
		c.logOutcome(p, "latency", scan.Row{Time: v.at, Value: math.Round((1 + harm) * math.Exp(4+p.bias/2+0.3*random.NormFloat64()))})
	case "crashed":
		if p.crashesAt < crashers*(1+harm) {
			c.logOutcome(p, "crash", scan.Row{Time: v.at, Value: 1})
		}
	}
}

// predict logs a request and its label. A bot's are all positives that are easy to score, and so are retries.
func (c *crowd) predict(p *person, v visit, separation, season float64) {
	label := chance(c.random, 0.2*season)
	score := separation*label + p.bias + season - 1 + math.Sqrt(0.75)*c.random.NormFloat64()
	if p.isBot {
		label, score = 1, 3+c.random.NormFloat64()
	}
	repeats := 0
	if c.has(retries) && v.arm == c.retrying && label == 1 && score > 1 && !p.isBot {
		repeats = int(distuv.Poisson{Lambda: 1, Src: c.random}.Rand())
	}
	for repeat := range int64(1 + repeats) {
		request, at, wait := uint64(len(p.rows)), v.at+repeat, 0.0
		if c.has(lateLabels) { // the model's errors take longest
			wait = c.random.ExpFloat64() * (0.2 + math.Abs(label-sigmoid(2*score-1)))
		}
		c.log(p, scan.Row{Stream: scan.Predictions, Variant: uint8(v.arm + 1), Request: request, Time: at, Value: score})
		c.logOutcome(p, "label", scan.Row{Request: request, Time: at + int64(wait*float64(day)), Value: label})
	}
}

func (c *crowd) units(yield func(scan.Unit) bool) {
	for _, p := range c.people {
		if p.variant != "" {
			yield(scan.Unit{Hash: uint64(bucketing.NewUnit(p.id)), Rows: p.rows, Extras: extras})
		}
	}
}
