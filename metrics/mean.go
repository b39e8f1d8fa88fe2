package metrics

import "math"

// Mean returns the mean of x over rows.
func Mean(x []float64, units Units) Estimate {
	return units.mean(len(x), func(i int) float64 { return x[i] })
}

// Ratio returns Σ numerator / Σ denominator.
func Ratio(numerator, denominator []float64, units Units) Estimate {
	requireSameLength(len(numerator), len(denominator))
	return units.ratio(len(numerator), "the denominator is zero",
		func(i int) float64 { return numerator[i] }, func(i int) float64 { return denominator[i] })
}

func (u Units) mean(rows int, x func(int) float64) Estimate {
	return u.ratio(rows, noRows, x, func(int) float64 { return 1 })
}

// ratio gives R = Σa/Σb, on which a row's influence is (a - R·b)/Σb.
func (u Units) ratio(rows int, whyEmpty string, a, b func(int) float64) Estimate {
	total := sum(rows, b)
	if total == 0 {
		return undefined(u.count(rows), whyEmpty)
	}
	r := sum(rows, a) / total
	// The rarer kind is the rows that are not zero or, in a rate of whole counts, perhaps the misses.
	nonZero, misses, size, sizes := 0.0, 0.0, 0.0, make([]float64, u.count(rows))
	sums := u.sums(rows, func(i int) float64 {
		above, below := a(i), b(i)
		nonZero, misses, size = nonZero+indicator(above != 0), misses+below-above, size+math.Abs(below)
		if above < 0 || above > below || above != math.Trunc(above) {
			misses = math.Inf(1)
		}
		sizes[u.of(i)] += math.Abs(below)
		return (above - r*below) / total
	})
	return fromUnitSums(r, sums, sharesOf(len(sizes), func(unit int) float64 { return sizes[unit] })).withEvents(hitsAndMisses(nonZero, misses, size)...)
}
