package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// customer carries a hidden risk, which makes one customer's payments alike.
type customer struct {
	id, country  string
	age          int
	tenure, risk float64
}

type payment struct {
	// features start with a constant, for the intercept.
	features []float64
	amount   float64
	fraud    bool
}

// These are places among a payment's features.
const sizeFeature, velocityFeature = 1, 3

var countries = []string{"US", "US", "US", "CA", "GB", "GB", "DE", "BR"}

func newCustomer(random *rand.Rand, prefix string, number int) customer {
	return customer{
		id: fmt.Sprintf("%s-u%d", prefix, number), country: countries[random.IntN(len(countries))],
		age: 16 + random.IntN(55), tenure: random.NormFloat64(), risk: 0.6 * random.NormFloat64(),
	}
}

// pay draws a payment. Fraud depends on products of features, which a linear model cannot see.
func (c customer) pay(random *rand.Rand) payment {
	size, velocity, distance := random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
	logit := -3.1 + 0.8*size - 0.7*c.tenure + 0.6*velocity + 0.75*velocity*distance + 0.3*size*size + c.risk
	return payment{
		features: []float64{1, size, c.tenure, velocity, distance},
		amount:   math.Round(100*math.Exp(3.5+0.6*size)) / 100,
		fraud:    random.Float64() < sigmoid(logit),
	}
}
