//go:build long

package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/feature"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomEdit(random *rand.Rand, d M, key string) M {
	switch random.IntN(7) {
	case 0:
		d["traffic"] = oneOf(random, 0, 0.3, 0.7, 1)
	case 1:
		d["eligibility"] = oneOf(random, "", `age >= 18`, `country not in ["US"]`, `not (age < 30) or has(country)`)
	case 2:
		d["overrides"] = M{fmt.Sprint(random.IntN(12)): oneOf(random, "a", "b")}
	case 3:
		d["sticky"] = random.IntN(2) == 0
	case 4:
		variants := []M{
			{"key": "a", "weight": oneOf(random, 1, 1, 2.5)},
			{"key": "b", "payload": oneOf[any](random, nil, 7, M{"x": true})},
			{"key": "c"},
		}
		d["variants"] = variants[:2+random.IntN(2)]
	case 5:
		d["layer"] = M{"name": key, "from": oneOf(random, 0, 0.2), "to": oneOf(random, 0.8, 1)}
	case 6:
		d["holdout"] = "held"
	}
	return d
}

func TestEveryPathAgreesAndNoEditMovesAUnit(t *testing.T) {
	t.Parallel()
	s, client := patient(t)
	random := rand.New(rand.NewPCG(5, 5))
	s.Launch("held", `"traffic":0.5`)
	enrolledIn, reasons := map[string]string{}, map[experiments.Reason]bool{}
	for round := range 30 {
		for n := range 6 {
			key, definition := fmt.Sprint("e", n), M{"variants": []M{{"key": "a"}, {"key": "b"}}}
			if round > 0 {
				s.OK("GET", "/v1/experiments/"+key, nil, &definition)
			}
			path := "/v1/experiments/" + key
			action := oneOf(random, "", "", "", "start", "start", "restart", "pause", "stop")
			replies := []testkit.Reply{s.Do("PUT", path, randomEdit(random, definition, key))}
			body := map[string]M{"restart": randomEdit(random, M{}, key), "stop": {"variant": oneOf(random, "", "b")}}
			if action != "" {
				replies = append(replies, s.Do("POST", path+"/"+action, body[action]))
			}
			for _, reply := range replies {
				require.Contains(t, []int{200, 201, 409}, reply.Status, reply.Body)
			}
		}
		catchUp(t, s, client)
		for i := range 6 * 12 {
			key, unit, age := fmt.Sprint("e", i%6), fmt.Sprint(i/6), 10+random.IntN(40)
			attributes, attrs := M{"age": age}, []sdk.Attribute{sdk.Int("age", age)}
			if country := oneOf(random, "", "US", "DE"); country != "" {
				attributes["country"], attrs = country, append(attrs, sdk.String("country", country))
			}
			s.Assign(key, unit, attributes) // a sticky unit's first answer has a reason of its own
			d, local := s.Assign(key, unit, attributes), client.Assign(t.Context(), key, unit, attrs...)
			want, _ := json.Marshal(d)
			got, _ := json.Marshal(local.Decision)
			require.JSONEq(t, string(want), string(got))

			var flag feature.Flag
			attributes["targetingKey"] = unit
			s.OK("POST", "/ofrep/v1/evaluate/flags/"+key, M{"context": attributes}, &flag)
			require.Equal(t, []any{d.Variant, string(d.Reason)}, []any{flag.Variant, flag.Metadata["reason"]})

			reasons[d.Reason] = true
			if id := fmt.Sprint(key, "/", d.Phase, "/", unit); d.Enrolled {
				require.Contains(t, []string{"", d.Variant}, enrolledIn[id], id)
				enrolledIn[id] = d.Variant
			}
		}
	}
	require.Len(t, reasons, 9, "the run must meet every reason: %v", reasons)
}
