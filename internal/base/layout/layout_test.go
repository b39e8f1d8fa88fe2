package layout

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Worked out by hand. Units keep their buckets in every release, so these must never change.
func TestPinnedLayouts(t *testing.T) {
	require.Equal(t, []Layout{
		{{600_000, 0}, {800_000, 1}, {1_000_000, 2}},
		{{200_000, 0}, {400_000, 1}, {600_000, 2}, {800_000, 1}, {1_000_000, 2}},
		{{200_000, 0}, {400_000, 1}, {600_000, 2}, {800_000, 1}, {1_000_000, 2}},
		{{250_000, 0}, {400_000, 3}, {600_000, 2}, {800_000, 3}, {850_000, 2}, {1_000_000, 3}},
	}, Replay([][]float64{{3, 1, 1}, {1, 2, 2}, {1, 0, 2}, {1, 0, 1, 2}}))
}

func TestCommonKeepsTheBucketsThatStayed(t *testing.T) {
	layouts := Replay([][]float64{{9, 1}, {1, 1}})
	common := layouts[0].Common(layouts[1])
	require.Equal(t, Layout{{500_000, 0}, {900_000, None}, {1_000_000, 1}}, common)
	require.Equal(t, []int{500_000, 100_000}, common.Held(2))
	require.Equal(t, []int{0, None, None, 1}, []int{common.Arm(499_999), common.Arm(500_000), common.Arm(899_999), common.Arm(900_000)})
}
