package inference

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Observation is one cluster in a comparison of two arms. Its value is Total/Size.
type Observation struct {
	Total, Size float64
	Treated     bool
	// Covariates has those that are not 0.
	Covariates []Covariate
}

// Covariate is a value in one column. Columns are numbered from 0.
type Covariate struct {
	Column int
	Value  float64
}

const (
	// maxColumns bounds the time that solving takes, which is cubic in them.
	maxColumns        = 500
	clustersPerColumn = 5
	maxLeverage       = 0.99
	// The design matrix begins with these two.
	intercept, treated, firstCovariate = 0, 1, 2
)

// Regressed is the difference between two arms of clusters, without what their covariates predict. With D the
// clusters' sizes, and X a row for each of G clusters that holds 1, the treatment and the covariates, of rank Q:
//
//	M = (XᵀDX)⁺XᵀD,  β = My,  e = y - Xβ,  h = diag(XM),  c = M's row of the treatment
//	variance = (G-Q)/G · Σ(c·e/(1-h))²,  ν = (G-Q)/G · (Σn)²/Σn²
//
// control and treatment are the arms' own estimates. The error is a clause that says why the clusters cannot be adjusted.
func Regressed(clusters []Observation, control, treatment Estimate) (Difference, error) {
	fit, err := solve(clusters)
	if err != nil {
		return Difference{}, err
	}
	var (
		// These go by arm.
		sizes, sizeSquares, squares [2]float64
		// A lift needs the covariance with the control's own value.
		terms, controlTerms = make([]float64, len(clusters)), make([]float64, len(clusters))
	)
	for _, o := range clusters {
		sizes[o.arm()], sizeSquares[o.arm()] = sizes[o.arm()]+o.Size, sizeSquares[o.arm()]+o.Size*o.Size
	}
	kept := 1 - float64(fit.rank)/float64(len(clusters))
	for i, o := range clusters {
		predicted, pull, leverage := fit.at(o)
		if leverage > maxLeverage {
			return Difference{}, fmt.Errorf("one of the %d is alone in what it says of a covariate", len(clusters))
		}
		terms[i] = math.Sqrt(kept) * pull * (o.Total - o.Size*predicted) / (1 - leverage)
		if squares[o.arm()] += terms[i] * terms[i]; !o.Treated {
			controlTerms[i] = (o.Total - o.Size*control.Value) / (sizes[0] - o.Size)
		}
	}
	adjusted := treatment
	adjusted.Value = control.Value + fit.coefficients.AtVec(treated)
	d := newDifference(control, adjusted, control, func(m float64) (se float64) {
		for i, term := range terms {
			se = math.Hypot(se, term-m*controlTerms[i])
		}
		return control.errorBeyondRounding(se)
	})
	d.units, d.degreesOfFreedom = float64(len(clusters)), kept*(sizes[0]+sizes[1])*(sizes[0]+sizes[1])/(sizeSquares[0]+sizeSquares[1])
	d.cautiousSE = max(d.SE, pooledError(squares[0], squares[1], sizes[0]*sizes[0]/sizeSquares[0], sizes[1]*sizes[1]/sizeSquares[1], d.beyondRounding(control)))
	return d, nil
}

func (o Observation) arm() int {
	if o.Treated {
		return 1
	}
	return 0
}

// row is what is not 0 of its row in the design matrix.
func (o Observation) row() []Covariate {
	row := append(make([]Covariate, 0, 4), Covariate{intercept, 1}, Covariate{treated, float64(o.arm())})
	for _, c := range o.Covariates {
		row = append(row, Covariate{firstCovariate + c.Column, c.Value})
	}
	return row
}

type leastSquares struct {
	inverse      *mat.Dense
	coefficients mat.VecDense
	rank         int
}

// at returns a cluster's predicted value, the slope of the difference in its Total, and its leverage.
func (f *leastSquares) at(o Observation) (predicted, pull, leverage float64) {
	row := o.row()
	for _, a := range row {
		predicted, pull = predicted+a.Value*f.coefficients.AtVec(a.Column), pull+a.Value*f.inverse.At(treated, a.Column)
		for _, b := range row {
			leverage += o.Size * a.Value * b.Value * f.inverse.At(a.Column, b.Column)
		}
	}
	return predicted, pull, leverage
}

func solve(clusters []Observation) (*leastSquares, error) {
	columns := firstCovariate
	for _, o := range clusters {
		if o.Size < 0 {
			return nil, fmt.Errorf("one of the %d has a negative denominator", len(clusters))
		}
		for _, c := range o.Covariates {
			columns = max(columns, firstCovariate+c.Column+1)
		}
	}
	if columns > maxColumns {
		return nil, fmt.Errorf("that takes %d columns, and the limit is %d", columns, maxColumns)
	}
	products, moments := mat.NewDense(columns, columns, nil), mat.NewVecDense(columns, nil)
	for _, o := range clusters {
		row := o.row()
		for _, a := range row {
			moments.SetVec(a.Column, moments.AtVec(a.Column)+a.Value*o.Total)
			for _, b := range row {
				products.Set(a.Column, b.Column, products.At(a.Column, b.Column)+o.Size*a.Value*b.Value)
			}
		}
	}
	fit, confounded := invert(products)
	switch {
	case len(clusters) < clustersPerColumn*fit.rank:
		return nil, fmt.Errorf("that takes %d, and there are %d", clustersPerColumn*fit.rank, len(clusters))
	case confounded:
		return nil, fmt.Errorf("among the %d, the covariates alone tell the variant", len(clusters))
	}
	fit.coefficients.MulVec(fit.inverse, moments)
	return fit, nil
}

// invert takes a generalised inverse, which has the effect of dropping collinear columns.
// confounded is set if the treatment's is one of them.
func invert(products *mat.Dense) (fit *leastSquares, confounded bool) {
	n, _ := products.Dims()
	// On a unit diagonal, one tolerance serves covariates of any scale.
	scale, scaled := make([]float64, n), mat.NewSymDense(n, nil)
	for i := range n {
		if products.At(i, i) > 0 {
			scale[i] = 1 / math.Sqrt(products.At(i, i))
		}
		for j := range i + 1 {
			scaled.SetSym(i, j, products.At(i, j)*scale[i]*scale[j])
		}
	}
	fit = &leastSquares{inverse: new(mat.Dense)}
	var (
		eigen   mat.EigenSym
		vectors mat.Dense
	)
	if !eigen.Factorize(scaled, true) {
		return fit, true
	}
	eigen.VectorsTo(&vectors)
	values, unexplained := eigen.Values(nil), 0.0
	for k, value := range values {
		if value > 1e-10 {
			fit.rank++
		} else {
			values[k], unexplained = math.Inf(1), unexplained+math.Pow(vectors.At(treated, k), 2)
		}
	}
	vectors.Apply(func(i, k int, v float64) float64 { return v * scale[i] / math.Sqrt(values[k]) }, &vectors)
	fit.inverse.Mul(&vectors, vectors.T())
	return fit, unexplained > 1e-8
}
