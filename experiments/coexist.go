package experiments

import "github.com/evenhand-ab/evenhand/bucketing"

// FitsWith reports, as an *Error, why e cannot stand beside the other
// experiments: an overlap in a layer, or a holdout that could not be honoured.
// An entry of others with e's own key is ignored.
func (e Experiment) FitsWith(others []Experiment) error {
	holdoutFound := e.Holdout == ""
	for _, other := range others {
		if other.Key == e.Key {
			continue
		}
		if e.overlaps(other) {
			return conflict("layer", "overlaps %s, which is %s and holds %g to %g of layer %s",
				other.Key, other.Status, other.Layer.From, other.Layer.To, other.Layer.Name)
		}
		if other.Key == e.Holdout {
			holdoutFound = true
			if reason := other.unfitAsHoldout(); reason != "" && e.Status != Archived {
				return conflict("holdout", "%s cannot be a holdout, because it %s", other.Key, reason)
			}
		}
		if reason := e.unfitAsHoldout(); reason != "" && other.Holdout == e.Key && other.Status != Archived {
			return conflict("", "%s is the holdout of %s, so it cannot be one that %s", e.Key, other.Key, reason)
		}
	}
	if !holdoutFound {
		return invalid("holdout", "there is no experiment %q; create it first", e.Holdout)
	}
	return nil
}

func (e Experiment) overlaps(other Experiment) bool {
	holdsLayer := func(x Experiment) bool { return x.Layer != nil && (x.Status == Running || x.Status == Paused) }
	if !holdsLayer(e) || !holdsLayer(other) || e.Layer.Name != other.Layer.Name {
		return false
	}
	return bucketing.Boundary(max(e.Layer.From, other.Layer.From)) < bucketing.Boundary(min(e.Layer.To, other.Layer.To))
}

// unfitAsHoldout: membership of a holdout must follow from one decision, with no look-up.
func (e Experiment) unfitAsHoldout() string {
	switch {
	case e.Design != nil:
		return "has a design"
	case e.Sticky:
		return "is sticky"
	case e.Holdout != "":
		return "has a holdout itself"
	}
	return ""
}
