package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
	"github.com/evenhand-ab/evenhand/sdk"
)

const (
	trainingPayments   = 20_000
	newCustomersAnHour = 70
	returnVisitsAnHour = 130
	// healthyDays is for how long after its rollout the model gets all its inputs.
	healthyDays = 12
)

// shop compares two fraud models, split by customer.
type shop struct {
	*stage
	models    map[string]*network
	customers []customer
	payments  int
	// inTransit holds the outcomes that the bank will report, by hour.
	inTransit map[int][]sdk.Outcome
}

func newShop(s *stage) world { return &shop{stage: s, inTransit: map[int][]sdk.Outcome{}} }

func (s *shop) prepare(d *experiments.Definition) string {
	history, heldOut := pastPayments(s.random), pastPayments(s.random)
	s.models = map[string]*network{"control": train(history, 0, s.random), "treatment": train(history, 8, s.random)}
	for i, v := range d.Variants {
		d.Variants[i].Offline = map[string]float64{"auc": offlineAUC(s.models[v.Key], heldOut)}
	}
	return fmt.Sprintf("Two fraud models were trained on %s made-up payments.", report.Count(trainingPayments))
}

func pastPayments(random *rand.Rand) []payment {
	payments := make([]payment, trainingPayments)
	for i := range payments {
		payments[i] = newCustomer(random, "", i).pay(random)
	}
	return payments
}

func offlineAUC(model *network, payments []payment) float64 {
	var scored metrics.Scores
	for _, p := range payments {
		scored.Scores, scored.Labels = append(scored.Scores, model.score(p)), append(scored.Labels, p.fraud)
	}
	return scored.Sweep().AUC().Value
}

func (s *shop) runHour(ctx context.Context, hour int) {
	for visit := range newCustomersAnHour + returnVisitsAnHour {
		s.clock.advance(time.Hour / (newCustomersAnHour + returnVisitsAnHour))
		if visit < newCustomersAnHour {
			s.customers = append(s.customers, newCustomer(s.random, s.key, len(s.customers)))
			s.checkout(ctx, s.customers[len(s.customers)-1], hour)
		} else {
			// Recent customers come back more often than old ones.
			back := int(s.random.ExpFloat64()*48*newCustomersAnHour) % len(s.customers)
			s.checkout(ctx, s.customers[len(s.customers)-1-back], hour)
		}
	}
	for _, outcome := range s.inTransit[hour] {
		s.client.Track(outcome)
	}
	delete(s.inTransit, hour)
}

var methods = []string{"card", "card", "card", "wallet", "bank"}

// buyerID has a third of the customers log in to pay, which gives them a second id.
func (s *shop) buyerID(c customer) string {
	if c.age%3 != 0 {
		return c.id
	}
	s.client.Alias(c.id, "account-of-"+c.id)
	return "account-of-" + c.id
}

func (s *shop) checkout(ctx context.Context, c customer, hour int) {
	p := c.pay(s.random)
	s.payments++
	request := fmt.Sprintf("%s-tx%d", s.key, s.payments)

	d := s.client.Assign(ctx, s.key, c.id, sdk.String("country", c.country), sdk.Int("age", c.age))
	model := s.models[d.Variant]
	paidBy := methods[s.payments%len(methods)]
	if hour >= 24*(shadowDays+days+healthyDays) && paidBy == "card" {
		p.features[sizeFeature], p.features[velocityFeature] = 0, 0
	}
	score := model.score(p)
	method := []sdk.Attribute{sdk.String("payment_method", paidBy)}
	answers := map[string]sdk.Prediction{d.Variant: {Score: score, Attributes: method}}
	for _, shadow := range d.Shadows {
		answers[shadow.Variant] = sdk.Prediction{Score: s.models[shadow.Variant].score(p)}
	}
	s.client.RecordAll(d, request, answers)

	latency := math.Round(math.Exp(2.8+0.35*s.random.NormFloat64()) + 0.15*float64(len(model.hidden)))
	s.client.Track(sdk.Outcome{Name: "latency_ms", Unit: c.id, Request: request, Value: latency})
	// A flagged payment gets an extra check, which puts off some customers and stops most losses.
	flagged, completes := score >= *d.Threshold, 0.75
	if flagged {
		completes = 0.5
	}
	if !p.fraud {
		s.client.Track(sdk.Outcome{Name: "cart", Unit: c.id})
		if s.random.Float64() < completes {
			s.client.Track(sdk.Outcome{Name: "purchase", Unit: s.buyerID(c), Value: p.amount})
		}
		return
	}
	// The cardholder disputes it within three days, and the bank tells us a few hours after that. It knows only the payment.
	disputedAfter := 2 + s.random.IntN(66)
	disputed, told := s.clock.now().Add(time.Duration(disputedAfter)*time.Hour), hour+disputedAfter+1+s.random.IntN(8)
	s.inTransit[told] = append(s.inTransit[told], sdk.Outcome{Name: "chargeback", Request: request, Time: disputed})
	if !flagged || s.random.Float64() < 0.2 {
		s.inTransit[told] = append(s.inTransit[told], sdk.Outcome{Name: "loss", Unit: c.id, Request: request, Time: disputed, Value: p.amount})
	}
}
