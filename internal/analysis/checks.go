package analysis

import "github.com/evenhand-ab/evenhand/internal/reports/report"

// checks has every health check, by question. What a check finds has one of three places:
//
//   - broken makes the report invalid;
//   - biased is a warning, and withholds the metrics that its row says;
//   - noted casts no doubt, because it is too small to matter, is alike in all arms, or is what a view is for.
//
// To add one, write its function, and give it a row.
var checks = []check{
	// Were units split fairly?
	{
		name: "sample_ratio", question: report.OfSplit, find: (*facts).sampleRatio,
		withholds: everyMetric, cause: "the split is not equal, and no other was given",
		remedy: "If another was planned, give it with --weights. If a unit has several rows, give --unit. " +
			"Otherwise find where one arm loses units.",
	},
	{
		name: "split_by_day", question: report.OfSplit, find: ofUnits((*facts).splitByDay),
		fine: "Units are split alike on every day of entry.",
	},
	{
		name: "segment_sample_ratio", question: report.OfSplit, find: ofUnits((*facts).segmentSampleRatio),
		fine:      "Every segment is split as the weights say.",
		withholds: everyMetric, cause: "a segment is split unevenly",
		remedy: "Find where its exposures are lost, then restart the experiment.",
	},
	{
		name: "trigger_split", question: report.OfSplit, find: ofIndependentArms((*facts).triggerSplit),
		fine:      "The arms have as many units with a disagreement.",
		withholds: thoseNamed, cause: "the arms are not triggered alike",
		remedy: "Have each model answer in the shadow just as it does when served, or remove the trigger.",
	},
	{
		name: "pre_period_balance", question: report.OfSplit, find: ofIndependentArms((*facts).prePeriodBalance),
		fine:      "The arms were alike before exposure.",
		withholds: thoseNamed, cause: "the arms differed before exposure",
		remedy: "Log the exposure before the variant acts, or measure with cuped: off, or with no --covariate.",
	},
	{
		name: "shared_variant", question: report.OfSplit, find: ofFile((*facts).sharedVariant),
		withholds: everyMetric, cause: "groups of units seem to have been randomised together",
		remedy: "Say what was randomised, with --unit and any --design.",
	},

	// Did each unit get its variant, unchanged?
	{
		name: "multiple_exposures", question: report.OfVariants, find: (*facts).multipleExposures,
		fine: "No unit saw two variants.",
	},
	{
		name: "wrong_model", question: report.OfVariants, find: ofEvents((*facts).wrongModel),
		fine: "Every prediction came from its unit's own variant.",
	},
	{
		name: "wrong_bucket", question: report.OfVariants, find: ofEvents((*facts).wrongBucket),
		fine: "Every unit entered the variant that its bucket had.",
	},
	{name: "mixed_clusters", question: report.OfVariants, find: ofEvents((*facts).mixedClusters)},
	{
		name: "moved_units", question: report.OfVariants, find: ofEvents((*facts).movedUnits),
		withholds: guardrails, cause: "many units changed variant with their cluster, which hides harm",
		remedy: "Use larger clusters, that units seldom leave.",
	},
	{
		name: "schedule", question: report.OfVariants, find: ofEvents((*facts).schedule),
		fine: "Each block had the variant that decisions give it.",
	},
	{
		name: "kept_decisions", question: report.OfVariants, find: ofEvents((*facts).keptDecisions),
		fine: "Every prediction has an exposure in its own block.",
	},
	{
		name: "shared_ids", question: report.OfVariants, find: ofSupply((*facts).sharedIDs),
		fine:      "Few linked ids belong to several exposed units.",
		withholds: guardrails, cause: "many people are several units, which hides harm",
		remedy: oneIDEach,
	},
	{
		name: "config_changed", question: report.OfVariants, find: ofEvents((*facts).configChanged),
		fine: "No payload, threshold, label, rule or decision changed after the start, and no unit lost its variant " +
			"to a pause or a lower traffic.",
	},

	// Are the arms measured on like rows?
	{
		name: "prediction_coverage", question: report.OfRows, find: ofModel((*facts).predictionCoverage),
		fine:      "The arms log predictions alike.",
		withholds: ofPredictions, cause: "one arm's requests go unlogged",
		remedy: "Log a prediction for every request, with fallback: true where the model gave none.",
	},
	{
		name: "missing_shadows", question: report.OfRows, find: ofEvents((*facts).missingShadows),
		fine:      "Every variant has answered at least 99% of the requests.",
		withholds: thoseNamed, cause: "many requests lack a variant's answer",
		remedy: "Log every variant's answer under the same request, with fallback: true where its model gave none. " +
			"If the missing ones cannot be sent, restart.",
	},
	{
		name: "controls_labels", question: report.OfRows, find: ofShadowTest((*facts).controlsLabels),
		fine:      "What the control decides does not seem to bear on the labels.",
		withholds: labelMetrics, cause: "the control's decisions change the labels", remedy: labelARandomShare,
	},
	{
		name: "label_coverage", question: report.OfRows, find: ofModel((*facts).labelCoverage),
		fine:      "The arms get labels alike.",
		withholds: labelMetrics, cause: "the arms do not get labels alike", remedy: labelARandomShare,
	},
	{
		name: "label_balance", question: report.OfRows, find: ofModel((*facts).labelBalance),
		fine:      "The arms have the same mean label.",
		withholds: labelMetrics, cause: "the models change the labels that they are judged on",
		remedy: labelARandomShare,
	},
	{
		name: "censoring", question: report.OfRows, find: ofAnswers((*facts).censoring),
		fine:      "No prediction is censored.",
		withholds: labelMetrics, cause: "each model is judged only on what it let through", remedy: labelARandomShare,
	},
	{
		name: "labels_outside_window", question: report.OfRows, find: ofEvents((*facts).labelsOutsideWindow),
		fine:      "At most 1% of an arm's labels lie outside the label window.",
		withholds: labelMetrics, cause: "many labels come after their window",
		remedy: "Lengthen model.label.window.",
	},
	{
		name: "label_sampling", question: report.OfRows, find: ofUnits((*facts).labelSampling),
		fine: "Labels are weighted by their probabilities.",
	},
	{
		name: "link_balance", question: report.OfRows, find: ofIndependentArms((*facts).linkBalance),
		fine: "The arms link ids alike.",
	},
	{name: "ratio_denominator", question: report.OfRows, find: ofIndependentArms((*facts).ratioDenominator)},
	{
		name: "outcomes_before_exposure", question: report.OfRows,
		find:      ofIndependentArms((*facts).outcomesBeforeExposure),
		withholds: thoseNamed, cause: "one arm loses outcomes that are dated before their exposure",
		remedy: "Log the exposure before the variant acts, and give each outcome its time of day.",
	},
	{
		name: "labels_first", question: report.OfRows, find: ofAnswers((*facts).labelsFirst),
		withholds: labelMetrics, cause: "one model answers after the label is known",
		remedy: "Log each prediction with the time of its request, and a missed one as a fallback.",
	},
	{
		name: "placeholder_values", question: report.OfRows, find: ofIndependentArms((*facts).placeholderValues),
		withholds: thoseNamed, cause: "a negative value seems to stand for a failure",
		remedy: "Log what a failure cost, such as the time until it was given up.",
	},
	{
		name: "score_scale", question: report.OfRows, find: ofSupply((*facts).scoreScale),
		withholds: thoseNamed, cause: "the default threshold is for probabilities",
		remedy: "Set model.threshold or, if 0.5 is right, run: " + acceptLoss,
	},
	{
		name: "outsized_amounts", question: report.OfRows, find: ofSupply((*facts).outsizedAmounts),
		withholds: thoseNamed, cause: "the arms seem to log amounts in different units",
		remedy: "Mend them or, if they are true, run: " + acceptLoss,
	},

	// Do other readings of the data agree? The views themselves are in views.go.
	{
		name: "time_consistency", question: report.OfViews, find: (*facts).timeConsistency,
		fine:      "No result on the primary is reversed in every week.",
		withholds: thoseNamed, cause: "every week says the opposite", remedy: "Go by the table of weeks.",
	},

	// Did all events arrive?
	{
		name: report.LostEvents, question: report.OfEvents, find: ofSupply((*facts).lostEvents),
		fine:      "Every event that was acknowledged can be read, and no sender has reported a loss.",
		withholds: everyMetric, cause: "lost events could change the result",
		remedy: "Get the events back, or decide without them: " + acceptLoss,
	},
	{
		name: report.StaleSource, question: report.OfEvents, find: ofSupply((*facts).staleSource),
		withholds: thoseNamed, cause: "a source is stale",
		remedy: "See why on the console's Sources page, or run analyzer sync.",
	},
	{
		name: "source_rows", question: report.OfEvents, find: ofSupply((*facts).sourceRows),
		fine: "At its last sync, each source gave events, and none seemed to count twice.",
	},
	{
		name: "unseen_outcomes", question: report.OfEvents, find: ofSupply((*facts).unseenOutcomes),
		withholds: thoseNamed, cause: "an outcome has never been seen",
		remedy: "Check its spelling. If it is only rare, send one test event, or run: " + acceptLoss,
	},
	{
		name: report.UnmatchedOutcomes, question: report.OfEvents, find: ofSupply((*facts).unmatchedOutcomes),
		withholds: thoseNamed, cause: "an outcome matches no unit",
		remedy: "Write ids alike on both sides or, if they are two ids of one person, send aliases. " +
			"If no unit should match, run: " + acceptLoss,
	},
	{
		name: "unjoined_outcomes", question: report.OfEvents, find: ofSupply((*facts).unjoinedOutcomes),
		withholds: thoseNamed, cause: "an outcome matches no prediction",
		remedy: "Send it with the request, and any item, of its prediction, or read it with by: unit. " +
			"If these are all of earlier requests, wait, or run: " + acceptLoss,
	},
	{
		name: "empty_filter", question: report.OfEvents, find: ofSupply((*facts).emptyFilter),
		fine:      "Events have the attributes that metrics filter on.",
		withholds: thoseNamed, cause: "a filter cannot read the events",
		remedy: checkTheFilter + " If it is right, send one test event, or run: " + acceptLoss,
	},
	{
		name: "silent_feed", question: report.OfEvents, find: ofSupply((*facts).silentFeed),
		withholds: thoseNamed, cause: "an outcome stopped coming",
		remedy: "If its events always come late, raise outcome_delay. Otherwise send the missing ones, " +
			"or decide without them: " + acceptLoss,
	},
	{name: "arrival_lag", question: report.OfEvents, find: ofSupply((*facts).arrivalLag)},
	{
		name: "late_outcomes", question: report.OfEvents, find: ofEvents((*facts).lateOutcomes),
		fine: "No outcome came later than outcome_delay allows.",
	},
	{
		name: "wrong_clocks", question: report.OfEvents, find: ofEvents((*facts).wrongClocks),
		fine: "No event came in before its own time.",
	},
	{
		name: "unmatched_requests", question: report.OfEvents, find: ofEvents((*facts).unmatchedRequests),
		fine: "Each request that an outcome names was logged.",
	},

	// Was little left out?
	{
		name: "stray_events", question: report.OfLeftOut, find: ofEvents((*facts).strayEvents),
		fine: "Exposures and predictions fall within the experiment.",
	},
	{
		name: "task_mismatch", question: report.OfLeftOut, find: ofEvents((*facts).taskMismatch),
		fine:      "Predictions and labels fit the task.",
		withholds: ofPredictions, cause: "many rows do not fit the task", remedy: "Mend the definition or the logging.",
	},
	{
		name: "differing_repeats", question: report.OfLeftOut, find: ofEvents((*facts).differingRepeats),
		fine: "Every repeat of an event equals the first.",
	},
	{
		name: "overridden_units", question: report.OfLeftOut, find: ofSupply((*facts).overriddenUnits),
		withholds: thoseNamed, cause: "overrides have taken units out of one arm",
		remedy: "Take them out of overrides or, if their results had no part in it, run: " + acceptLoss,
	},
	{name: "placeholder_ids", question: report.OfLeftOut, find: ofSupply((*facts).placeholderIDs)},
	{name: "shared_requests", question: report.OfLeftOut, find: ofSupply((*facts).sharedRequests)},
	{
		name: "skipped_zeros", question: report.OfLeftOut, find: ofEvents((*facts).skippedZeros),
		withholds: thoseNamed, cause: "its denominator skips events of value 0",
		remedy: "For a mean over all events, use kind: mean. To skip them, give the count where: value != 0.",
	},
	{
		name: "missing_amounts", question: report.OfLeftOut, find: ofEvents((*facts).missingAmounts),
		withholds: thoseNamed, cause: "many of its events have no amount",
		remedy: "Send each amount, or name its attribute as the metric's value. " + countOccurrences,
	},
	{
		name: "negative_values", question: report.OfLeftOut, find: ofEvents((*facts).negativeValues),
		withholds: thoseNamed, cause: "a negative value is no occurrence",
		remedy: "To count those, give it where: value < 0.",
	},
	{
		name: "untimed_outcomes", question: report.OfLeftOut, find: ofEvents((*facts).untimedOutcomes),
		withholds: everyMetric, cause: "many outcomes have no time of day",
		remedy: "Give each its time, or its request.",
	},
	{
		name: "metric_doubts", question: report.OfLeftOut, find: (*facts).metricDoubts,
		withholds: thoseNamed, cause: "its rows are no fair sample", remedy: "Supply what the check finds lacking.",
	},
	{name: "missing_values", question: report.OfLeftOut, find: ofUnits((*facts).missingValues)},
	{
		name: "unequal_gaps", question: report.OfLeftOut, find: ofFile((*facts).unequalGaps),
		withholds: thoseNamed, cause: "the arms differ in what they lack",
		remedy: "Fill those in with what would be served in their place.",
	},
	{name: "no_cluster", question: report.OfLeftOut, find: ofEvents((*facts).noCluster)},
	{
		name: "unfit_lists", question: report.OfLeftOut, find: ofEvents((*facts).unfitLists),
		fine: "Every list has its teams, and a request of its own.",
	},
	{name: "uncredited_outcomes", question: report.OfLeftOut, find: ofEvents((*facts).uncreditedOutcomes)},
	{name: "unmatched_rows", question: report.OfLeftOut, find: ofFile((*facts).unmatchedRows)},
	{name: "misread_rows", question: report.OfLeftOut, find: ofFile((*facts).misreadRows)},
	{
		name: "unknown_categories", question: report.OfLeftOut, find: ofFile((*facts).unknownCategories),
		fine: "Every detection is of a category that the truth lists.",
	},
	{
		name: "unlisted_annotations", question: report.OfLeftOut, find: ofFile((*facts).unlistedAnnotations),
		fine: "Every annotation is of an image and a category that the truth lists.",
	},
	{
		name: "mismatched_ids", question: report.OfLeftOut, find: ofFile((*facts).mismatchedIDs),
		withholds: everyMetric, cause: "the files number things differently",
		remedy: "Matching goes by id, so export the detections with the truth's ids.",
	},
	{name: "segment_spelling", question: report.OfLeftOut, find: ofUnits((*facts).segmentSpelling)},

	// Does no single unit or cluster decide it?
	{
		name: "dominant_unit", question: report.OfOutliers, find: ofUnits((*facts).dominantUnit),
		fine: "No unit holds over a tenth of what a metric is taken over, or half of an arm's total.",
	},
	{
		name: "dominant_cluster", question: report.OfOutliers, find: ofUnits((*facts).dominantCluster),
		fine:      "No cluster has over a fifth of all units.",
		withholds: everyMetric, cause: "one cluster is too large for the intervals to hold",
		remedy: "Leave it out, or divide it: in a file, and otherwise by a restart with a rule that excludes it.",
	},
	{
		name: "thin_regions", question: report.OfOutliers, find: ofEvents((*facts).thinRegions),
		fine:      "Every region has units in about as many blocks.",
		withholds: thoseNamed, cause: "empty blocks water it down against its absolute margin",
		remedy: "Use a relative margin. If those regions are test calls or misspellings, " +
			"list their units in overrides.",
	},
	{name: "rare_categories", question: report.OfOutliers, find: ofFile((*facts).rareCategories)},
}

// These are parts of several remedies.
const (
	// experimentKey is replaced by it.
	experimentKey     = "{key}"
	acceptLoss        = "analyzer accept-loss " + experimentKey + "."
	labelARandomShare = "Let a random share through, and give its labels their probability."
	oneIDEach         = "Assign each person by one id only."
	checkTheFilter    = `Check the spelling and the type: "true" in quotes is text.`
)
