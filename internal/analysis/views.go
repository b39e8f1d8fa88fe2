package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// views has every second way to measure a metric. A view appears when its sign does, and unless its terms have another
// rule, ship and rollback then each need their conditions in it too. To add one, write its function, and give it a row.
var views = []view{
	{
		name: "so_far", title: "Open windows, so far", partial: true, read: (*facts).soFarView,
		note: "These values take every window as it stands, with open labels at their default. A treatment that " +
			"only delays its outcomes looks harmful here too, so harm raises an alarm, and rolls back only beyond a " +
			"factor of four, on a metric that needs no labels.",
		terms: verdict.ViewTerms{Rule: verdict.ShowsGraveHarm, Words: " so far"},
	},
	{
		name: report.ServedTime, title: "Served time only (partial)", partial: true, read: (*facts).servedTime,
		note: "A pause or a lower traffic kept units from their variant for a while, which dilutes any effect. These " +
			"values leave that time out. Harm here rolls back, and shipping needs its conditions here too." +
			allowsForDays,
		terms: verdict.ViewTerms{Rule: verdict.AlsoShowsHarm, Words: " over served time", UsualWords: overAllTime},
	},
	{
		name: report.SurelyServedTime, title: "Up to the stop or the new rule (partial)", partial: true,
		read: (*facts).surelyServedTime,
		note: "Units may have gone on without their variant, after a stop, an edit of the rule or the growth of a " +
			"holdout, which dilutes any effect. These values end there. Harm here rolls back, and a guardrail with " +
			"enough events must hold here too." + allowsForDays,
		terms: verdict.ViewTerms{
			Rule: verdict.OnlyShowsHarm, Words: " up to the stop or the new rule", UsualWords: overAllTime,
		},
	},
	{
		name: report.FirstPredictions, title: "First predictions only", read: (*facts).firstPredictions,
		note: "A model that changes what its units ask, say by making them retry, is scored on other rows. For such " +
			"a treatment, shipping needs both views, and rollback reads this one. In a file without --date a unit's " +
			"first row may not be its earliest, so there rollback needs both too.",
		terms: verdict.ViewTerms{
			Rule: verdict.AloneShowsHarm, Words: " over first predictions", UsualWords: " over all predictions",
		},
	},
	{
		name: report.LaterOutcomes, title: "Later outcomes only", partial: true, read: eachPair(pair.laterOutcomes),
		note: "With no window, outcomes that only come sooner, and effects that fade, can pass for a lasting effect. " +
			"So the result waits for max_days.",
		terms: verdict.ViewTerms{
			OfTime: true, Words: " over later outcomes",
			Advice: "The effect may not last, so it waits for max_days.",
		},
	},
	{
		name: report.OlderHalf, title: "The older half of the units", partial: true, read: eachPair(pair.olderHalf),
		note: "With no window, outcomes that only come sooner look like a gain among young units. So the units that " +
			"have had the most time must agree.",
		terms: verdict.ViewTerms{
			OfTime: true, Words: " among the older half of the units",
			Advice: "The effect may not last. A window on the metric would tell.",
		},
	},
	{
		name: "since_edit", title: "Units that entered since the edit", read: eachPair(pair.sinceEdit),
		note: "Only these units have had nothing but what would ship." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words: " since the edit", Advice: "The edit changed the effect: wait for more units, or restart.",
		},
	},
	{
		name: "uncapped", title: "Without the cap", read: eachPair(pair.uncapped),
		note: "A cap can hide what happens to the heaviest units." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words: " without its cap", Advice: "Look at the heaviest units, and leave out any that are bots.",
		},
	},
	{
		name: "equal_rows", title: "With as many rows in each arm", read: eachPair(pair.equalRows),
		note: "The further rows may be the very ones that make the difference. Here the arm with more has lost its " +
			"surplus, from the end that is worst for the verdict." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words:  " with equal rows",
			Advice: "One arm has more of these values: log one for every case, or decide on a metric per unit.",
		},
	},
	{
		name: "all_units", title: "Over all units", read: eachPair(pair.allUnits),
		note: "A treatment can change who takes a funnel's first step, so these values do without it." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words:  " over all units",
			Advice: "The treatment may only change who takes the first step. A ratio would be taken at its word.",
		},
	},
	{
		name: "untriggered", title: "Without the trigger", read: eachPair(pair.untriggered),
		note: "A trigger assumes that a treatment acts only through the answers in which it differs. These values " +
			"are over all exposed units." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words:  " without its trigger",
			Advice: "The treatment seems to act beyond the disagreements too, as a slower model would.",
		},
	},
	{
		name: "raw_gain", title: "Gain per request (DCG)", read: eachPair(pair.rawGain),
		note: "The metric is divided by what there was to find, and with live labels a ranker changes that. These " +
			"values are not divided." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words: " as raw gain", Advice: "The rankers change what is clicked: decide on a count of clicks.",
		},
	},
	{
		name: "with_late_labels", title: "With late labels", read: eachPair(pair.withLateLabels),
		note:  "Here the labels that came after their window count too." + bothMustAgree,
		terms: verdict.ViewTerms{Words: " with late labels", Advice: "Lengthen model.label.window."},
	},
	{
		name: "labelled_days", title: "Without the days that lack labels", read: eachPair(pair.labelledDays),
		note: "Those predictions took the default label, which favours the model that expects it." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words: " on days with labels", Advice: "Labels seem to be missing for some days: send them.",
		},
	},
	{
		name: "equal_ties", title: "With as many ties in each arm", read: eachPair(pair.equalTies),
		note: "Rounded scores rank worse than the model that gave them. Here the finer scores are put in as few " +
			"steps." + bothMustAgree,
		terms: verdict.ViewTerms{Words: " with equal ties", Advice: "Log scores with all their digits."},
	},
	{
		name: "without_repeats", title: "Without repeated outcomes", read: eachPair(pair.withoutRepeats),
		note: "Here an outcome with the request, item and value of one under 5 seconds before it counts once." +
			bothMustAgree,
		terms: verdict.ViewTerms{
			Words: " without repeats", Advice: "One arm seems to send outcomes twice: give each an id.",
		},
	},
	{
		name: "equal_links", title: "With as many links in each arm", read: eachPair(pair.equalLinks),
		note: "The arm that links more ids is seen to do more. Here it has lost the outcomes that its surplus of " +
			"links could have brought." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words: " with equal links", Advice: "One arm links more ids: assign by an id that all outcomes have.",
		},
	},
	{
		name: "carry_over", title: "With carry-over", read: eachPair(pair.carryOver),
		note: "Here the effect is that of a variant which had the block before too, as it would once shipped." +
			bothMustAgree,
		terms: verdict.ViewTerms{
			Words:  " with carry-over",
			Advice: "A block's effect spills into the next: name each outcome's request, or lengthen burn_in.",
		},
	},
	{
		name: "totals", title: "Over the size before the start", read: eachPair(pair.totals),
		note: "A treatment that brings small newcomers lowers a mean per unit, and one that drives them off raises " +
			"it. These values are totals, over the units that were there before." + bothMustAgree,
		terms: verdict.ViewTerms{
			Words: " over each cluster's earlier size", Advice: "The treatment changes how many units come.",
		},
	},
}

// These are parts of several rows.
const (
	bothMustAgree = " Ship and rollback each need both views."
	allowsForDays = " Differences of means allow for how long each unit was served."
	overAllTime   = " over all time"
)
