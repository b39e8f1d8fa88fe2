package lifecycle

import (
	"cmp"
	"context"
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
)

// HarmWarnings has, by treatment, what to know before rolling out one that the latest report or harm check of the
// phase has found harmful. It is empty while the store is away.
func (m Manager) HarmWarnings(ctx context.Context, e experiments.Experiment) map[string]string {
	digests, _ := m.Reporter.Archive.Digests(ctx, []experiments.Experiment{e})
	digest := digests[e.Key]
	if digest == nil {
		return nil
	}
	var latest archive.Summary
	if reported := digest.Of(e.Phase); reported != nil {
		latest = reported.Summary
	}
	if harm := digest.Harm; harm != nil && harm.Phase == e.Phase && harm.AsOf.After(latest.AsOf) {
		latest = *harm
	}
	warnings := map[string]string{}
	for _, treatment := range e.Variants[1:] {
		key, verdict := treatment.Key, latest.Verdict
		if verdict.FindsHarmful(key) {
			reason := cmp.Or(verdict.Arms[key].Reason, verdict.Reason)
			warnings[key] = fmt.Sprintf("%s has been found harmful: %s", key, reason)
		} else if alarm := verdict.Alarm; alarm != nil && alarm.Variant == key {
			warnings[key] = fmt.Sprintf("%s may be doing grave harm to %s.", key, alarm.Metric)
		}
	}
	return warnings
}
