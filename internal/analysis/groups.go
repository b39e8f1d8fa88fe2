package analysis

import "github.com/evenhand-ab/evenhand/internal/analysis/verdict"

// divide makes a group for each cohort of the control. Each is then measured like an experiment whose weights never changed.
func (s *study) divide() {
	groups := s.plan.Allocation.Groups
	if groups == nil {
		groups = [][]int{nil}
		for arm := range s.plan.Variants {
			groups[0] = append(groups[0], arm)
		}
	}
	for _, cohorts := range groups {
		g := &study{Collection: s.Collection, plan: new(*s.plan), cohorts: cohorts, samples: s.samples}
		g.plan.MaxTreatments, g.plan.Variants = s.plan.AlphaShares(), s.plan.Variants[:1:1]
		for _, arm := range cohorts[1:] {
			g.plan.Variants = append(g.plan.Variants, s.plan.Variants[arm])
		}
		g.arms = g.among(s.arms)
		g.caps = g.findCaps()
		s.groups = append(s.groups, g)
	}
}

// among picks a group's arms from all.
func (s *study) among(all arms) (picked arms) {
	for _, cohort := range s.cohorts {
		picked = append(picked, all[cohort])
	}
	return picked
}

// byGroup measures each group's part of some arms, and puts the findings together.
func (s *study) byGroup(all arms, measure func(g *study, arms arms) verdict.Findings) (findings verdict.Findings) {
	for i, g := range s.groups {
		for metric, f := range measure(g, g.among(all)) {
			if i == 0 {
				findings = append(findings, f.Widened(s.plan, g.cohorts))
			} else {
				findings[metric].Take(s.plan, f, g.cohorts)
			}
		}
	}
	return findings
}
