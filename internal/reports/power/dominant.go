package power

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	// chanceWorthTelling is the least chance of such a cluster that a plan warns of.
	chanceWorthTelling = 0.1

	dominanceAdvice = "A cluster with over a fifth of all units withholds every metric, so nothing would be decided. " +
		"Leave the largest out with eligibility before the start, or divide them into smaller clusters."
)

// largestOf returns the key of a report's largest cluster, and its share of all units. That is 0 where none is listed.
func largestOf(r *report.Report) (key string, share float64) {
	if r.Design == nil || len(r.Design.Clusters) == 0 || r.Units() == 0 {
		return "", 0
	}
	largest := r.Design.Clusters[0]
	return largest.Key, float64(largest.Units) / float64(r.Units())
}

// dominanceWarning is empty unless one cluster is dominant, or likely to be among so many.
func (c Clusters) dominanceWarning(clusters float64) string {
	if c.LargestShare > plan.DominantShare {
		return fmt.Sprintf("The cluster %s has %s of all units. %s",
			c.Largest, report.Percent(c.LargestShare), dominanceAdvice)
	}
	if chance := chanceOfDominance(clusters, c.SizeCV); chance >= chanceWorthTelling {
		return fmt.Sprintf("Among %.0f clusters whose sizes vary so, the chance of a dominant one is about %.0f%%. %s",
			clusters, 100*chance, dominanceAdvice)
	}
	return ""
}

// chanceOfDominance takes the sizes to be lognormal, as those of cities roughly are.
func chanceOfDominance(clusters, sizeCV float64) float64 {
	const runs, mostSimulated = 2000, 2000
	if !(clusters >= 1 && sizeCV > 0) || math.IsInf(clusters, 0) {
		return 0
	}
	sigma := math.Sqrt(math.Log1p(sizeCV * sizeCV))
	sizes := distuv.LogNormal{Sigma: sigma, Src: rand.NewPCG(1, 1)} // seeded, so that a plan always reads the same
	if clusters > mostSimulated {
		// So many others add up to about their mean. For very skewed sizes they fall short, and this chance is low.
		least := (clusters - 1) * sizes.Mean() * plan.DominantShare / (1 - plan.DominantShare)
		return -math.Expm1(-clusters * sizes.Survival(least))
	}
	dominated := 0.0
	for range runs {
		var largest, total float64
		for range int(clusters) {
			size := sizes.Rand()
			largest = max(largest, size)
			total += size
		}
		if largest > plan.DominantShare*total {
			dominated++
		}
	}
	return dominated / runs
}
