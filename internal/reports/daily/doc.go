// Package daily stores a report on each experiment after each of its days, acts on it, and tells people.
//
// The job keeps nothing in memory. About once a minute it reads each experiment's progress from the store, and does
// whatever that shows to be undone, so it can be killed at any point: at worst, a notice then lacks its sentence on an
// action that had just been taken. Many processes may run it: one that finds an experiment's lease taken waits for it.
//
// Each pass begins by syncing the sources that their own schedules call for, and ends with a sweep of the ledger.
// A turn (turn.go) is the look at one experiment. Its steps are, in order:
//
//  1. If a report is due (due.go says when), sync the sources that were last read before that report's time.
//  2. Make the latest reports again, if their events, sources or metrics have changed (remake_latest.go).
//  3. Make earlier reports again, if the past that they describe has changed (remake_past.go).
//  4. Store a report for each day that has ended since the last one.
//  5. Store a last report on each phase that has ended.
//  6. Act on the latest day's report, by the rules of act.go and alarm.go, and announce it (follow_up.go).
//
// A day goes from reported to acted on to announced, so one that has been announced needs no action. If step 2 or 3
// makes its report again, and the new verdict calls for more, the day goes back to reported and has step 6 once more.
//
// Harm checks (harm.go) run in a loop of their own, for experiments that ask to be looked at more than once a day.
package daily
