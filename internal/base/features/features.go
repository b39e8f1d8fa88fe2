// Package features names what a snapshot's entry can require of the SDK or node that decides by it.
package features

import "slices"

// Periods covers changed weights, and dropped and added arms.
const Periods = "periods"

// Designs covers clusters, switchbacks and interleaving.
const Designs = "designs"

// Known lists those of this release.
var Known = []string{Periods, Designs}

// Header is where a reader of snapshots lists its own, with commas.
const Header = "Evenhand-Features"

// Lacked returns those that are required and not had.
func Lacked(had, required []string) (lacked []string) {
	for _, feature := range required {
		if !slices.Contains(had, feature) {
			lacked = append(lacked, feature)
		}
	}
	return lacked
}

// UnreadableRule stands in for the rule of an entry that requires a feature. The first
// release's SDKs know nothing of features, but serve the control where they cannot read a rule.
const UnreadableRule = "upgrade this SDK: the experiment needs a later one"
