package demo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/sdk"
)

// search has two rankers that see each product's relevance through noise, the treatment through less.
type search struct{ *stage }

const searchesAnHour, candidates, shown = 60, 20, 10

func (s *search) prepare(*experiments.Definition) string {
	return "The treatment ranks products a little better, and shoppers mostly click near the top."
}

func (s *search) runHour(_ context.Context, hour int) {
	for i := range searchesAnHour {
		s.clock.advance(time.Hour / searchesAnHour)
		unit, request := fmt.Sprintf("%s-u%d", s.key, s.random.IntN(5000)), fmt.Sprintf("%s-q%d", s.key, hour*searchesAnHour+i)
		relevance, seen := map[string]float64{}, map[string]float64{}
		var products []string
		for product := range candidates {
			id := fmt.Sprint("sku-", product)
			relevance[id], products = s.random.NormFloat64(), append(products, id)
			seen[id] = relevance[id] + s.random.NormFloat64()
		}
		rank := func(noise float64) []string {
			scores := map[string]float64{}
			for _, id := range products {
				scores[id] = seen[id] + noise*s.random.NormFloat64()
			}
			return slices.SortedFunc(slices.Values(products), func(a, b string) int { return cmp.Compare(scores[b], scores[a]) })
		}
		// After an error the blend has the control's list, and the report would say that no list came.
		blend, _ := s.client.Interleave(s.key, unit, sdk.Rankings{Request: request, ByVariant: map[string][]string{"control": rank(0.5), "treatment": rank(0.1)}, Length: shown})
		for place, id := range blend.Items {
			if s.random.Float64() < 0.8*sigmoid(1.5*relevance[id]-2)/float64(place+1) {
				s.client.Track(sdk.Outcome{Name: "click", Unit: unit, Request: request, Item: id})
			}
		}
	}
}
