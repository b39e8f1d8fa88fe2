package main

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// result is a measured share beside the one that the product promises.
type result struct {
	name               string
	measured, promised float64
	bound              bound
	// beside is the share in the study's last column, or NaN.
	beside float64
	// runs is set where the row covers only some of the study's.
	runs int
}

// bound says how a promise is meant.
type bound string

const (
	exact bound = ""
	upper bound = "at most "
	lower bound = "at least "
)

// tooRare is the chance on each side of the 99.99% binomial limits.
const tooRare = 0.00005

// keepsPromise reports whether the share lies within those limits of what is promised.
func (r result) keepsPromise(studyRuns int) bool {
	if math.IsNaN(r.promised) {
		return true
	}
	if r.promised == 0 || r.promised == 1 {
		return r.measured == r.promised
	}
	runs := float64(cmp.Or(r.runs, studyRuns))
	hits := math.Round(r.measured * runs)
	binomial := distuv.Binomial{N: runs, P: r.promised}
	notTooMany := r.bound == lower || binomial.Survival(hits-1) > tooRare
	notTooFew := r.bound == upper || binomial.CDF(hits) > tooRare
	return notTooMany && notTooFew
}
