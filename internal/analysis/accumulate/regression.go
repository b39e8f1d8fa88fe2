package accumulate

import "math"

var regressionMetrics = map[string]func(r Regression, at float64) Fit{
	"rmse":         func(r Regression, _ float64) Fit { return r.rootMeanSquare() },
	"mae":          func(r Regression, _ float64) Fit { return Mean(r.Table, misses) },
	"mape":         func(r Regression, _ float64) Fit { return r.meanRelativeMiss() },
	"rmse_trimmed": func(r Regression, _ float64) Fit { return r.trimmed() },
	"bias":         func(r Regression, _ float64) Fit { return descriptive(r.Table, Mean(r.Table, excess).Value) },
	"pinball@Q": func(r Regression, q float64) Fit {
		return Mean(r.Table, excess.Map(func(over float64) float64 { return max(-q*over, (1-q)*over) }))
	},
	"under_rate@X": func(r Regression, limit float64) Fit { return r.shareBeyond(-1, limit) },
	"over_rate@X":  func(r Regression, limit float64) Fit { return r.shareBeyond(1, limit) },
}

// Regression measures a model whose Answer and Truth are numbers.
type Regression struct {
	Table Table
	// TrimLimit gives the largest miss that a trimmed metric keeps.
	TrimLimit func() float64
}

// Fit works out a metric, by its name and the number that it takes.
func (r Regression) Fit(name string, at float64) Fit { return regressionMetrics[name](r, at) }

var excess = Of(Answer).With(Of(Truth), func(answer, truth float64) float64 { return answer - truth })

// shareBeyond is that of the answers which miss to one side by more than a limit. A miss of just the limit, but for rounding, is none.
func (r Regression) shareBeyond(side, limit float64) Fit {
	return Mean(r.Table, Of(Answer).With(Of(Truth), func(answer, truth float64) float64 {
		return Indicator(side*(answer-truth)-limit > 0x1p-51*max(math.Abs(answer), math.Abs(truth)))
	}))
}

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
