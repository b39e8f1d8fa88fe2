package report

// Status is the result of a health check.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one test of whether the numbers can be trusted.
type Check struct {
	Check   string   `json:"check"`
	Status  Status   `json:"status"`
	P       *float64 `json:"p,omitempty"`
	Count   int      `json:"count,omitempty"`
	Message string   `json:"message"`
}

// Counted is a check that warns on any fault, and fails when faults pass 1% of a whole that is given.
func Counted(name string, faults, whole int, fine, amiss string) Check {
	c := Check{Check: name, Status: OK, Count: faults, Message: fine}
	if faults > 0 {
		c.Status, c.Message = Warn, amiss
	}
	if whole > 0 && faults*100 > whole {
		c.Status = Fail
	}
	return c
}

// Decision is what a report recommends.
type Decision string

// The decisions.
const (
	Invalid      Decision = "invalid"
	None         Decision = "none"
	Rollback     Decision = "rollback"
	Ship         Decision = "ship"
	Inconclusive Decision = "inconclusive"
	Continue     Decision = "continue"
)

// Verdict is the recommendation and its reason.
type Verdict struct {
	Decision Decision `json:"decision"`
	Variant  string   `json:"variant,omitempty"`
	Reason   string   `json:"reason"`
	// Broken lists, by treatment, the guardrails that are worse by more than their margin.
	Broken map[string][]string `json:"broken,omitempty"`
}
