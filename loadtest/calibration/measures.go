package main

import (
	"cmp"
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// measure is a metric that can decide a life, with what people do that it reads.
type measure struct {
	// metric is empty where it is a model's, or has only its Name if that is not the measure's.
	metric experiments.Metric
	model  *experiments.Model
	design *experiments.Design
	// plannedUnits is for a design, which has no default.
	plannedUnits int
	act          func(*visit)
	// kin names another measure, whose hazards fit this one too.
	kin string
	// noise is the standard error of the measure's effect in a plain life of usualUnits, as simulated.
	// Effects are sized by it, and not by a report, so that every build of the product meets the same lives.
	noise float64
}

// The primaries.
const (
	didBuy       = "bought"
	boughtInWeek = "bought_in_week"
	revenue      = "revenue"
	checkout     = "checkout"
	rating       = "rating"
	helpful      = "helpful"
	auc          = "auc"
	accuracy     = "accuracy"
	ndcg         = "ndcg@5"
	wait         = "wait"
	fares        = "fares"

	regularsRevenue  = "revenue_of_regulars"
	triggeredRevenue = "triggered_revenue"
	profit           = "profit_a_request"
	shadowedAUC      = "auc in the shadow"
)

// The guardrails.
const (
	minutes    = "minutes"
	p95Latency = "p95_latency"
	crashed    = "crashed"
)

var (
	primaries = []string{
		didBuy, boughtInWeek, revenue, checkout, rating, helpful, auc, accuracy, ndcg, wait, fares,
		regularsRevenue, triggeredRevenue, profit, shadowedAUC,
	}
	guardrails = []string{minutes, p95Latency, crashed}
)

const (
	anHour = experiments.Duration(time.Hour)
	aDay   = experiments.Duration(day)
	// placeAttribute names a person's city, or region in a switchback.
	placeAttribute = "place"
	cityCount      = 40
	regionCount    = 2
)

var measures = map[string]measure{
	didBuy: {
		metric: experiments.Metric{Kind: experiments.Conversion, Outcome: "purchase"},
		act:    (*visit).shop, noise: 0.058,
	},
	boughtInWeek: {
		metric: experiments.Metric{Kind: experiments.Conversion, Outcome: "purchase", Window: 7 * aDay},
		act:    (*visit).shop, noise: 0.058,
	},
	revenue: {
		metric: experiments.Metric{Kind: experiments.Sum, Outcome: "purchase"},
		act:    (*visit).shop, noise: 0.094,
	},
	checkout: {
		metric: experiments.Metric{Kind: experiments.Conversion, Outcome: "purchase", Given: "cart"},
		act:    (*visit).fillCart, noise: 0.047,
	},
	rating: {
		metric: experiments.Metric{Kind: experiments.Mean, Outcome: "rating"},
		act:    (*visit).rate, noise: 0.047,
	},
	helpful: {
		metric: experiments.Metric{
			Kind: experiments.Mean, Outcome: "rating", Judge: "judgement", By: experiments.ByRequest, Window: anHour,
		},
		act: (*visit).ask, noise: 0.0157,
	},
	auc: {
		model: &experiments.Model{Label: experiments.Label{Outcome: "label"}},
		act:   (*visit).score, noise: 0.014,
	},
	accuracy: {
		model: &experiments.Model{Label: experiments.Label{Outcome: "label", Window: aDay, Default: new(0.0)}},
		act:   (*visit).flag, noise: 0.01,
	},
	ndcg: {
		model: &experiments.Model{
			Task: experiments.Ranking, K: []int{len(rankedItems)},
			Label: experiments.Label{Outcome: "click", Window: anHour, Default: new(0.0)},
		},
		act: (*visit).search, noise: 0.0267,
	},
	wait: {
		metric: experiments.Metric{Kind: experiments.Mean, Outcome: "waited", Better: experiments.Lower},
		design: &experiments.Design{Kind: experiments.Switchback, By: placeAttribute, Block: anHour},
		act:    (*visit).order, noise: 0.0082, plannedUnits: 1000,
	},
	fares: {
		metric: experiments.Metric{
			Kind: experiments.Sum, Outcome: "purchase", CUPED: experiments.History(historyDays * aDay),
		},
		design: &experiments.Design{Kind: experiments.Cluster, By: placeAttribute},
		act:    (*visit).ride, noise: 0.045, plannedUnits: cityCount,
	},

	regularsRevenue: {
		metric: experiments.Metric{Kind: experiments.Sum, Outcome: "purchase"},
		act:    (*visit).shopAgain, noise: 0.075, kin: revenue,
	},
	triggeredRevenue: {
		metric: experiments.Metric{Kind: experiments.Sum, Outcome: "purchase", Trigger: experiments.Disagreement},
		model:  &experiments.Model{},
		act:    (*visit).shopOnceTriggered, noise: 0.145, kin: revenue,
	},
	profit: {
		metric: experiments.Metric{
			Kind: experiments.Sum, Outcome: "purchase", Trigger: experiments.Disagreement,
			By: experiments.ByRequest, Window: anHour,
		},
		model: &experiments.Model{},
		act:   (*visit).pay, noise: 0.042,
	},
	shadowedAUC: {
		metric: experiments.Metric{Name: auc},
		model:  &experiments.Model{Label: experiments.Label{Outcome: "label"}},
		design: &experiments.Design{Kind: experiments.Shadow},
		act:    (*visit).scoreInTheShadow, noise: 0.0048, plannedUnits: usualUnits,
	},

	minutes: {
		metric: experiments.Metric{Kind: experiments.Sum, Outcome: "minutes"},
		act:    (*visit).stay, noise: 0.037,
	},
	p95Latency: {
		metric: experiments.Metric{
			Kind: experiments.Quantile, Quantile: new(0.95), Outcome: "latency", Better: experiments.Lower,
		},
		act: (*visit).load, noise: 0.025,
	},
	crashed: {
		metric: experiments.Metric{Kind: experiments.Conversion, Outcome: "crash", Better: experiments.Lower},
		act:    (*visit).crash, noise: 0.11,
	},
}

// addTo gives a definition all that the measure needs. The definition shares nothing with it that a hazard edits.
func (m measure) addTo(d *experiments.Definition, name string) {
	if m.design != nil {
		d.Design = m.design
		d.Decision.PlannedUnits = &m.plannedUnits
	}
	if m.model != nil {
		d.Model = new(*m.model)
	}
	if m.metric.Kind != "" {
		m.metric.Name = name
		d.Metrics = append(d.Metrics, m.metric)
	}
}

// primaryMetric is the name that a report has for the life's primary.
func (l life) primaryMetric() string { return cmp.Or(measures[l.primary].metric.Name, l.primary) }

const (
	controlAUC = 0.8
	crashers   = 0.1
)

// separation is how far apart two normal classes of unit variance lie, for an AUC.
func separation(auc float64) float64 { return math.Sqrt2 * distuv.UnitNormal.Quantile(auc) }

// shop has the gain as a lift in the share of people who buy. A buyer does so at each visit.
func (v *visit) shop() {
	if v.person.isBot || v.person.buysAt < v.life.buyers*v.season*(1+v.gain)*v.lift {
		amount := math.Exp(3 + v.person.bias + v.life.spread*v.random.NormFloat64())
		v.log(scan.Row{Stream: purchaseStream, Time: v.after(time.Second), Value: amount})
	}
}

func (v *visit) fillCart() {
	if v.person.buysAt < v.life.cartFillers {
		v.log(scan.Row{Stream: cartStream, Time: v.at, Value: 1})
		v.shop()
	}
}

// rate has the gain in stars. The truth is how all people feel, whether or not they say so.
func (v *visit) rate() {
	if v.happens(0.45) {
		stars := math.Round(3.3 + v.gain + v.person.bias + v.random.NormFloat64())
		v.log(scan.Row{Stream: ratingStream, Time: v.at, Value: max(1, min(5, stars))})
	}
}

// ask has the gain in the share of answers that help. A judge scores every answer, and people rate some.
func (v *visit) ask() {
	if !v.enrolled {
		return
	}
	request := v.predict(scan.Row{Time: v.at})
	helped := chance(v.random, 0.6+v.gain)
	judgement := 0.2 + 0.6*helped + 0.15*v.random.NormFloat64()
	v.log(scan.Row{Stream: judgementStream, Request: request, Time: v.after(time.Second), Value: judgement})
	if v.happens(0.3) {
		v.log(scan.Row{Stream: ratingStream, Request: request, Time: v.after(time.Minute), Value: helped})
	}
}

// score has the gain as a rise in AUC. Each prediction is followed at once, in the visit's rows, by its label.
func (v *visit) score() {
	if !v.enrolled {
		return
	}
	for i := range v.life.requests {
		v.scoreRequest(v.after(time.Duration(i) * 2 * time.Minute))
	}
}

func (v *visit) trueAUC() float64 { return v.life.controlAUC + v.gain }

// scoreRequest makes all of a bot's requests positives that are easy to score, and so are retries.
func (v *visit) scoreRequest(at int64) {
	label := chance(v.random, v.life.prevalence*v.season)
	score := separation(v.trueAUC())*label + v.person.bias + v.season - 1 + math.Sqrt(0.75)*v.random.NormFloat64()
	if v.person.isBot {
		label = 1
		score = 3 + v.random.NormFloat64()
	}
	repeats := 0
	if v.life.has(retries) && v.arm == v.crowd.retrying && label == 1 && score > 1 && !v.person.isBot {
		repeats = int(distuv.Poisson{Lambda: 1, Src: v.random}.Rand())
	}
	for repeat := range int64(1 + repeats) {
		labelled := at + repeat
		if v.life.has(lateLabels) { // the model's errors take longest
			labelled += v.delay(0.2 + math.Abs(label-sigmoid(2*score-1)))
		}
		request := v.predict(scan.Row{Time: at + repeat, Value: score})
		v.log(scan.Row{Stream: labelStream, Request: request, Time: labelled, Value: label})
	}
}

// flag has the gain as a rise in accuracy. Only positives get a label, as with chargebacks.
func (v *visit) flag() {
	const prevalence, controlErrors = 0.3, 0.2
	if !v.enrolled {
		return
	}
	errors := controlErrors - v.gain
	isPositive := v.happens(prevalence)
	flagged := errors * (1 - v.missShare) / (1 - prevalence)
	if isPositive {
		flagged = 1 - errors*v.missShare/prevalence
	}
	request := v.predict(scan.Row{Time: v.at, Value: chance(v.random, flagged)})
	if isPositive {
		v.log(scan.Row{Stream: labelStream, Request: request, Time: v.after(time.Hour), Value: 1})
	}
}

// rankedItems is the list that every search shows, so an item is its own rank.
var rankedItems = []uint64{1, 2, 3, 4, 5}

// clicksOnSecond is the share of first clicks that go to the second item. The rest go to the top one.
const clicksOnSecond = 0.2

// search has the gain as a lift in the share of searches that get a click.
func (v *visit) search() {
	if !v.enrolled {
		return
	}
	request := v.predict(scan.Row{Time: v.at, Flags: event.HasItems, Extra: rankingExtra})
	if v.happens(0.5 * (1 + v.gain)) {
		item := 1 + uint64(chance(v.random, clicksOnSecond))
		v.log(scan.Row{Stream: clickStream, Request: request, Item: item, Time: v.after(time.Minute), Value: 1})
	}
}

// order has the gain as a cut in the wait, which is logged on delivery with the order's request.
func (v *visit) order() {
	request := v.predict(scan.Row{Time: v.at})
	waited := 25 * (1 - v.gain) * v.lift * math.Exp(0.3*v.random.NormFloat64()-0.045)
	delivered := v.after(time.Duration(waited * float64(time.Minute)))
	v.log(scan.Row{Stream: waitStream, Request: request, Time: delivered, Value: waited})
}

// ride has the gain as a lift in fares. Each person also has a fare from before the start.
func (v *visit) ride() {
	city := v.person.place
	fare := func(level float64) float64 { return 20 * level * math.Exp(v.person.bias/2+0.3*v.random.NormFloat64()) }
	if v.isFirst {
		before := start.UnixNano() - int64(day) - v.random.Int64N(int64((historyDays-1)*day))
		v.log(scan.Row{Stream: purchaseStream, Time: before, Value: fare(city.pastLevel)})
	}
	paid := fare(city.level) * (1 + v.gain) * v.lift
	v.log(scan.Row{Stream: purchaseStream, Time: v.after(time.Second), Value: paid})
}

// minutesAVisit is the mean of what stay logs with no harm: a lognormal's, with two variances of 0.25.
var minutesAVisit = math.Exp(1 + 0.25)

func (v *visit) stay() {
	stayed := (1 - v.harm) * v.season * math.Exp(1+v.person.bias+0.5*v.random.NormFloat64())
	v.log(scan.Row{Stream: minutesStream, Time: v.at, Value: stayed})
}

func (v *visit) load() {
	took := math.Round((1 + v.harm) * math.Exp(4+v.person.bias/2+0.3*v.random.NormFloat64()))
	v.log(scan.Row{Stream: latencyStream, Time: v.at, Value: took})
}

func (v *visit) crash() {
	if v.person.crashesAt < crashers*(1+v.harm) {
		v.log(scan.Row{Stream: crashStream, Time: v.at, Value: 1})
	}
}
