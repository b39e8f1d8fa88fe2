package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// process is a Gaussian process with a Matérn 5/2 kernel, over gains scaled to mean 0 and variance 1.
type process struct {
	axes  axes
	spots []spot
	// gains and their known noise variances.
	gains, noises []float64

	inverseLengths    []float64
	amplitude, nugget float64

	factor  mat.Cholesky
	weights *mat.VecDense
}

// jitter keeps the kernel matrix positive definite when spots nearly coincide.
const jitter = 1e-10

// process fits the observations that have a value. There must be one.
func (s *Searcher) process() *process {
	if s.fitted != nil {
		return s.fitted
	}
	p := &process{axes: s.axes}
	for _, o := range s.observed {
		if !math.IsNaN(o.gain) {
			p.spots, p.gains, p.noises = append(p.spots, o.spot), append(p.gains, o.gain), append(p.noises, o.Noise)
		}
	}
	mean, spread := stat.PopMeanStdDev(p.gains, nil)
	if spread = math.Hypot(spread, stat.Mean(p.noises, nil)); !(spread > 0) {
		spread = 1
	}
	for i := range p.gains {
		p.gains[i], p.noises[i] = (p.gains[i]-mean)/spread, math.Pow(p.noises[i]/spread, 2)
	}
	p.fit()
	s.fitted = p
	return p
}

// matern returns the correlation at a scaled distance, and its derivative by the squared distance.
func matern(squared float64) (correlation, slope float64) {
	r := math.Sqrt(5 * squared)
	decay := math.Exp(-r)
	return (1 + r + r*r/3) * decay, -5.0 / 6 * (1 + r) * decay
}

func (p *process) squaredDistance(a, b spot) (squared float64) {
	for i, inverse := range p.inverseLengths {
		gap := p.axes.gap(i, a, b) * inverse
		squared += gap * gap
	}
	return squared
}

// condition solves for the present spots and hyperparameters, adding noise until it can.
func (p *process) condition() {
	n := len(p.spots)
	kernel := mat.NewSymDense(n, nil)
	for i, a := range p.spots {
		for j, b := range p.spots[:i] {
			correlation, _ := matern(p.squaredDistance(a, b))
			kernel.SetSym(i, j, p.amplitude*correlation)
		}
	}
	for extra, solved := jitter*p.amplitude, false; !solved; extra *= 100 {
		for i := range n {
			kernel.SetSym(i, i, p.amplitude+p.nugget+p.noises[i]+extra)
		}
		solved = p.factor.Factorize(kernel)
	}
	p.weights = mat.NewVecDense(n, nil)
	_ = p.factor.SolveVecTo(p.weights, mat.NewVecDense(n, p.gains)) // it only warns of the condition number
}

// adopt takes the logs of each length scale, of the amplitude and of the unknown noise variance.
func (p *process) adopt(logs []float64) {
	value := func(i int) float64 { return math.Exp(max(-25, min(logs[i], 12))) }
	p.inverseLengths = p.inverseLengths[:0]
	for i := range p.axes {
		p.inverseLengths = append(p.inverseLengths, 1/value(i))
	}
	p.amplitude, p.nugget = value(len(p.axes)), value(len(p.axes)+1)
	p.condition()
}

// fit maximises the marginal likelihood under normal priors on the logs, which keep a few points from misleading it.
func (p *process) fit() {
	var centres, widths []float64
	for range p.axes {
		centres, widths = append(centres, math.Log(0.25*math.Sqrt(float64(len(p.axes))))), append(widths, 1)
	}
	centres, widths = append(centres, 0, math.Log(1e-5)), append(widths, 1.5, 4)
	var adopted []float64
	adopt := func(logs []float64) {
		if !floats.Same(logs, adopted) {
			adopted = append(adopted[:0], logs...)
			p.adopt(logs)
		}
	}
	best, least := centres, math.Inf(1)
	problem := optimize.Problem{
		Func: func(logs []float64) float64 {
			adopt(logs)
			cost := floats.Dot(p.gains, p.weights.RawVector().Data) + p.factor.LogDet()
			for i := range logs {
				cost += math.Pow((logs[i]-centres[i])/widths[i], 2)
			}
			if cost < least {
				best, least = slices.Clone(logs), cost
			}
			return cost
		},
		Grad: func(gradient, logs []float64) {
			adopt(logs)
			p.gradient(gradient)
			for i := range logs {
				gradient[i] += 2 * (logs[i] - centres[i]) / (widths[i] * widths[i])
			}
		},
	}
	// A line search that stalls ends it early, and the best point seen serves all the same.
	_, _ = optimize.Minimize(problem, centres, &optimize.Settings{FuncEvaluations: 30, GradientThreshold: 0.05}, &optimize.LBFGS{})
	adopt(best)
}

// gradient is that of y'K⁻¹y + log|K|, which for each log is the sum of (K⁻¹ - ww')·dK.
func (p *process) gradient(gradient []float64) {
	var inverse mat.SymDense
	_ = p.factor.InverseTo(&inverse) // it only warns of the condition number
	clear(gradient)
	weights, d := p.weights.RawVector().Data, len(p.axes)
	for i, a := range p.spots {
		own := inverse.At(i, i) - weights[i]*weights[i]
		gradient[d] += own * p.amplitude
		gradient[d+1] += own * p.nugget
		for j, b := range p.spots[:i] {
			pair := 2 * (inverse.At(i, j) - weights[i]*weights[j]) * p.amplitude
			correlation, slope := matern(p.squaredDistance(a, b))
			gradient[d] += pair * correlation
			for k, inverseLength := range p.inverseLengths {
				gap := p.axes.gap(k, a, b) * inverseLength
				gradient[k] -= 2 * pair * slope * gap * gap
			}
		}
	}
}

func (p *process) predict(at spot) (mean, deviation float64) {
	covariances := make([]float64, len(p.spots))
	for i, other := range p.spots {
		correlation, _ := matern(p.squaredDistance(at, other))
		covariances[i] = p.amplitude * correlation
	}
	mean = floats.Dot(covariances, p.weights.RawVector().Data)
	blas64.Trsv(blas.Trans, p.factor.RawU().(*mat.TriDense).RawTriangular(), blas64.Vector{N: len(covariances), Data: covariances, Inc: 1})
	return mean, math.Sqrt(max(p.amplitude-floats.Dot(covariances, covariances), 1e-18))
}

// expecting returns the process as if the pending spots had come out as predicted.
func (p *process) expecting(pending []spot) *process {
	if len(pending) == 0 {
		return p
	}
	q := &process{
		axes: p.axes, spots: slices.Concat(p.spots, pending), gains: slices.Clone(p.gains), noises: slices.Clone(p.noises),
		inverseLengths: p.inverseLengths, amplitude: p.amplitude, nugget: p.nugget,
	}
	for _, at := range pending {
		mean, _ := p.predict(at)
		q.gains, q.noises = append(q.gains, mean), append(q.noises, 0)
	}
	q.condition()
	return q
}
