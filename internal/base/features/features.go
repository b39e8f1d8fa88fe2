// Package features names what a snapshot's entry can require of the SDK or node that decides by it.
package features

import "slices"

// Periods covers changed weights, and dropped and added arms.
const Periods = "periods"

// Designs covers clusters, switchbacks, interleaving and shadow tests.
const Designs = "designs"

// Known lists those of this release.
var Known = []string{Periods, Designs}

// Lacked returns those that are required and not had.
func Lacked(had, required []string) (lacked []string) {
	for _, feature := range required {
		if !slices.Contains(had, feature) {
			lacked = append(lacked, feature)
		}
	}
	return lacked
}
