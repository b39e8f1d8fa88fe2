package merge

import "github.com/evenhand-ab/evenhand/experiments"

// withFormerMinDays is for a base that leaves min_days out, and was saved when the default was always UsualMinDays.
// Under today's default, the stored value would look like somebody's change. An edit that leaves min_days out too,
// and gives no cause for another default, keeps the stored value.
func withFormerMinDays(base, edited, live experiments.Definition) (_, _ experiments.Definition) {
	stored := live.Decision.MinDays
	if base.Decision.MinDays != nil || stored == nil || *stored != experiments.UsualMinDays {
		return base, edited
	}
	base.Decision.MinDays = stored
	if edited.Decision.MinDays == nil && edited.DefaultMinDays() == base.DefaultMinDays() {
		edited.Decision.MinDays = stored
	}
	return base, edited
}
