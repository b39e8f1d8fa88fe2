package ledger

import "fmt"

// Kind says what a correction did to events.
type Kind string

// The kinds of correction.
const (
	// Retracted events were taken back, and nothing was put in their place.
	Retracted Kind = "retracted"
	// Replaced events gave way to those of an import.
	Replaced Kind = "replaced"
	// Refilled events were imported where some had been retracted.
	Refilled Kind = "refilled"
)

// Cause says what was done, and by which import or to which outcome. One of Import and Outcome is set.
type Cause struct {
	Kind    Kind   `json:"kind"`
	Import  string `json:"import,omitempty"`
	Outcome string `json:"outcome,omitempty"`
}

// String returns the words that follow "N events were".
func (c Cause) String() string {
	switch {
	case c.Kind == Replaced:
		return "replaced by the import " + c.Import
	case c.Kind == Refilled:
		return "added in place of retracted ones by the import " + c.Import
	case c.Import != "":
		return "retracted with the import " + c.Import
	}
	return fmt.Sprintf("retracted from the outcome %q", c.Outcome)
}
