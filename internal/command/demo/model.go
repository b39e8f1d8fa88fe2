package demo

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// network is logistic regression on the features and on a layer of hidden
// units. With no hidden units it is plain logistic regression.
type network struct {
	hidden [][]float64
	output []float64
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func (n *network) inputs(features []float64) []float64 {
	inputs := append(make([]float64, 0, len(n.output)), features...)
	for _, weights := range n.hidden {
		inputs = append(inputs, math.Tanh(floats.Dot(weights, features)))
	}
	return inputs
}

func (n *network) score(p payment) float64 {
	return sigmoid(floats.Dot(n.output, n.inputs(p.features)))
}

// train fits a network by stochastic gradient descent on the log loss.
func train(history []payment, hiddenUnits int, random *rand.Rand) *network {
	width := len(history[0].features)
	n := &network{hidden: make([][]float64, hiddenUnits), output: make([]float64, width+hiddenUnits)}
	for i := range n.hidden {
		for range width {
			n.hidden[i] = append(n.hidden[i], random.NormFloat64()/2)
		}
	}
	for epoch := range 12 {
		rate := 0.03 / float64(1+epoch)
		for _, p := range history {
			inputs := n.inputs(p.features)
			residual := -sigmoid(floats.Dot(n.output, inputs))
			if p.fraud {
				residual++
			}
			for i, weights := range n.hidden {
				activation := inputs[width+i]
				floats.AddScaled(weights, rate*residual*n.output[width+i]*(1-activation*activation), p.features)
			}
			floats.AddScaled(n.output, rate*residual, inputs)
		}
	}
	return n
}
