package join_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func TestALaterValueUnderTheSameIDCorrectsAnOutcome(t *testing.T) {
	t.Parallel()
	// copyOf is one that is sent, with its own time. Copies are received in their order.
	type copyOf struct {
		at    time.Duration
		value float64
		state string
	}
	order, cancellation := copyOf{at: time.Hour, value: 10, state: "paid"}, copyOf{at: 3 * scene.Day, state: "paid"}
	discountAt := func(at time.Duration) copyOf { return copyOf{at: at, value: 7, state: "paid"} }
	for name, c := range map[string]struct {
		copies  []copyOf
		revenue float64
	}{
		"a retry":                          {copies: []copyOf{order, order}, revenue: 10},
		"a cancellation, after the window": {copies: []copyOf{order, cancellation}},
		"a retry after the cancellation":   {copies: []copyOf{order, cancellation, order}},
		"a cancellation that comes first":  {copies: []copyOf{cancellation, order}},
		"a new amount at the same time":    {copies: []copyOf{order, discountAt(order.at)}, revenue: 7},
		"a new amount after the window":    {copies: []copyOf{order, discountAt(cancellation.at)}, revenue: 7},
		"a new attribute":                  {copies: []copyOf{order, {at: time.Hour, value: 10, state: "void"}}},
	} {
		s := memory.Launch(t, `"metrics":[
			{"name":"revenue","kind":"sum","outcome":"purchase","window":"1d","where":"state == 'paid'"}]`)
		s.Expose("buyer", 0, scene.Arm(0))
		for i, sent := range c.copies {
			s.Outcome("purchase", "buyer", sent.at, nil, sent.value,
				M{"id": "order-1", "attributes": M{"state": sent.state}})
			s.SendAt(4*scene.Day + time.Duration(i)*time.Second)
		}
		r := s.ReportAt(5 * scene.Day)
		require.Equal(t, c.revenue, float64(r.Metric("revenue").Values["control"].Value), name)
	}
}

func TestAPredictionKeepsItsFirstScore(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnAUC)
	c.Expose("unit", 0, scene.Arm(0))
	c.Predict("unit", 0, "r", 0.9, scene.Arm(0), M{"id": "same"})
	c.Predict("unit", time.Hour, "r", 0.1, scene.Arm(0), M{"id": "same"})
	c.Outcome("label", "unit", time.Hour, "r", 1)
	r := c.ReportAt(scene.Day)
	require.Equal(t, 1.0, float64(r.Metric("accuracy").Values["control"].Value))
	require.Contains(t, r.Check("differing_repeats").Message, "the first values count")
}
