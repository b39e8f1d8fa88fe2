// Package join applies the rules of who and what counts to one unit's events. It needs no database.
//
// Joiner.Join takes a unit's rows from a scan, and turns them into a plan.Unit in these steps:
//
//  1. streams.go sorts the rows into streams: exposures, predictions, and one for each outcome. Repeats are dropped.
//  2. enrol.go finds the exposure that enrols the unit in the phase, and so its arm. align.go then moves the
//     rows that have only a date, or come from a slow clock, to where they can be set against that exposure.
//  3. The design's strategy (strategy.go) says how often the unit is measured, and on which of its events.
//  4. Each such time, Joiner.measure gathers the predictions by request (predictions.go), compares the variants'
//     answers (answers.go), gives them their labels (labels.go), and adds up the outcomes of each business metric
//     (outcomes.go), from any trigger on (trigger.go). Views need some metrics again with a cut (cuts.go), and a few
//     signs of each unit (signs.go).
//
// Whatever is left out on the way, or looks amiss, is counted in Faults. The checks of package analysis read those.
package join
