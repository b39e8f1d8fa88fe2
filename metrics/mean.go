package metrics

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
	// For a rate, the rarer kind may be the rows that miss; otherwise it is those that are not zero.
	nonZero, misses, isRate := 0, 0, true
	e := u.estimate(rows, r, 0, func(i int) float64 {
		above, below := a(i), b(i)
		if above != 0 {
			nonZero++
		} else if below != 0 {
			misses++
		}
		isRate = isRate && (above == 0 || above == below)
		return (above - r*below) / total
	})
	if e.Events = nonZero; isRate {
		e.Events = min(nonZero, misses)
	}
	return e
}
