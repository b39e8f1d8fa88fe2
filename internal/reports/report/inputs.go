package report

// Inputs is all that a report on a live experiment was made from. While they are the same, so is the report.
type Inputs struct {
	// Version is the experiment's, or the last of the phase if a restart has closed that.
	Version int `json:"version"`
	// Holdout is the version of the experiment's holdout, if it has one.
	Holdout int `json:"holdout,omitempty"`
	// Backdated counts the reweights and stops before the report's time that were recorded afterwards.
	Backdated int `json:"backdated,omitempty"`
	// Correction is the ID of the latest correction of any events, or empty.
	Correction string `json:"correction,omitempty"`
	// Rows counts the stored rows of the days that it reads. TakenBack counts those that were corrected or erased, so
	// that it shows when as many have come as have gone.
	Rows      int `json:"rows"`
	TakenBack int `json:"taken_back,omitempty"`
	// Sources has, by name, a digest of the rows that it reads from each.
	Sources map[string]string `json:"sources,omitempty"`
}
