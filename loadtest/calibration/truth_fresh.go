package main

// freshRows has each hazard of life_hazards_fresh.go in a life where it misleads.
func freshRows() []scenario {
	buying := plainLife(didBuy, 8000).comingOnce()
	equalModels := plainLife(auc, 6000)
	equalModels.requests = 4
	// guarded has a plain gain, so that only its guardrail can stop it.
	guarded := func(guardrail string, harmInMargins float64) life {
		return plainLife(didBuy, 6000).withGainOf(10).guardedBy(guardrail, harmInMargins)
	}
	return []scenario{
		alone(buying, datesOnly, treatment, ""),
		alone(buying, lateExposure, control, ""),
		alone(guarded(p95Latency, 2), timeoutsAsMinusOne, treatment, ""),
		alone(plainLife(auc, 6000), scoredAfterLabel, treatment, ""),
		alone(equalModels, roundedScores, treatment, ""),
		alone(guarded(crashed, 1.25), complainersOverridden, treatment, ""),
		alone(guarded(p95Latency, 0).lasting(14), coldStart, control, "").asLimit(),
		alone(buying, renamedOutcome, control, "").asLimit(),
		alone(plainLife(accuracy, 10_000).lasting(14).withGain(-0.005), weekendOutage, treatment, ""),
		alone(plainLife(revenue, 6000).withGain(-0.05), amountsInCents, treatment, ""),
	}
}
