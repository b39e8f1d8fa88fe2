package accumulate

import "math"

var regressionMetrics = map[string]func(Regression) Fit{
	"rmse":         Regression.rootMeanSquare,
	"mae":          func(r Regression) Fit { return Mean(r.Table, misses) },
	"mape":         Regression.meanRelativeMiss,
	"rmse_trimmed": Regression.trimmed,
}

// Regression measures a model whose Answer and Truth are numbers.
type Regression struct {
	Table Table
	// TrimLimit gives the largest miss that a trimmed metric keeps.
	TrimLimit func() float64
}

// Fit works out a metric, by its name.
func (r Regression) Fit(name string) Fit { return regressionMetrics[name](r) }

var misses = Of(Answer).With(Of(Truth), func(answer, truth float64) float64 { return math.Abs(answer - truth) })

func (r Regression) rootMeanSquare() Fit {
	square := Mean(r.Table, misses.Map(func(miss float64) float64 { return miss * miss }))
	if root := math.Sqrt(square.Value); root > 0 {
		return square.transformed(root, 1/(2*root))
	}
	return square
}

func (r Regression) meanRelativeMiss() Fit {
	return meanOfSome(r.Table, misses.With(Of(Truth), func(miss, truth float64) float64 {
		if truth == 0 {
			return 0
		}
		return miss / math.Abs(truth)
	}), Of(Truth).Map(func(truth float64) float64 { return Indicator(truth != 0) }), "no truth differs from 0", "rows whose truth is 0")
}

// TrimLimit returns the largest miss that is left once a share of the largest is set aside.
func TrimLimit(t Table, share float64) float64 {
	d := Distribute(t, misses)
	if d.rows == 0 {
		return math.Inf(1)
	}
	return d.ranked(max(0, d.rows-1-int(share*float64(d.rows))))
}

// trimmed takes its limit from the data, so it has no standard error.
func (r Regression) trimmed() Fit {
	limit := r.TrimLimit()
	square := Mean(r.Table, misses.Map(func(miss float64) float64 { return Only(miss <= limit, miss*miss) }))
	if square.units == 0 {
		return undefined(r.Table.Units(), "no row is left after trimming")
	}
	return descriptive(r.Table, math.Sqrt(square.Value))
}
