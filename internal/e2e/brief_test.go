package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPlainConversionTestFitsInFifteenLines(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", `"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase"}],
		"decision":{"primary":"bought"}`)
	var events []M
	for i := range 2000 {
		unit := fmt.Sprint("u", i)
		events = append(events, with(arm(i), M{"type": "exposure", "experiment": "e", "unit": unit}))
		if i%7 == 0 || i%50 == 1 {
			events = append(events, M{"type": "outcome", "name": "purchase", "unit": unit})
		}
	}
	s.Send(events...)
	brief := s.Analyzer("report", "e")
	require.LessOrEqual(t, strings.Count(brief, "\n"), 15, brief)
	require.NotContains(t, brief, "In plain terms")
	require.Contains(t, s.Analyzer("report", "e", "--full"), "In plain terms")
}
