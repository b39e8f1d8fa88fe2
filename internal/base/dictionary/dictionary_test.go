package dictionary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// The expected codes come from Go's own map.
func TestTextsAreNumberedInTheOrderFirstSeen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var d Dictionary
	codes := map[string]int32{}
	for range 100_000 {
		text := fmt.Sprint(random.IntN(400_000))[1:] // some are empty, and many are short
		want, wasSeen := codes[text]
		if !wasSeen {
			want = int32(len(codes))
			codes[text] = want
		}
		d.Expect(slices.Values([]string{text}))
		if code, seen := d.Code(text); code != want || seen != wasSeen || d.Texts[code] != text {
			require.Failf(t, "a wrong code", "%q has %d, and not %d", text, code, want)
		}
	}
}
