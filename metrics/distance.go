package metrics

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// CosineSimilarity is the cosine of the angle between two vectors. As in
// scikit-learn it is 0 if either is zero, so a model that emits zeros is not excused.
func CosineSimilarity(a, b []float64) float64 {
	requireSameLength(len(a), len(b))
	sizeA, sizeB := floats.Norm(a, 2), floats.Norm(b, 2)
	if sizeA == 0 || sizeB == 0 {
		return 0
	}
	cosine := 0.0
	for i := range a {
		cosine += a[i] / sizeA * (b[i] / sizeB)
	}
	return max(-1, min(1, cosine))
}

// CosineDistance is 1 - CosineSimilarity.
func CosineDistance(a, b []float64) float64 { return 1 - CosineSimilarity(a, b) }

// EuclideanDistance is the length of a - b.
func EuclideanDistance(a, b []float64) float64 {
	requireSameLength(len(a), len(b))
	return floats.Distance(a, b, 2)
}

// KL is the Kullback-Leibler divergence of p from q, in nats. Both are counts
// in the same bins. Half a count is added to each bin, so an empty one stays finite.
func KL(p, q []int) float64 {
	requireSameLength(len(p), len(q))
	return max(0, stat.KullbackLeibler(smoothed(p), smoothed(q)))
}

// PSI is the population stability index, which is KL in both directions added.
func PSI(p, q []int) float64 { return KL(p, q) + KL(q, p) }

func smoothed(counts []int) []float64 {
	shares := make([]float64, len(counts))
	for i, n := range counts {
		shares[i] = float64(n) + 0.5
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}
