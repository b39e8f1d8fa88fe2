package report

// Status is the result of a health check.
type Status string

// The statuses.
const (
	// OK casts no doubt on any metric. The check may still have a Note.
	OK Status = "ok"
	// Warn withholds some metrics.
	Warn Status = "warn"
	// Fail makes the report Invalid.
	Fail Status = "fail"
)

// Question is what a reader wants to know, and several checks answer.
type Question string

// The questions.
const (
	OfSplit    Question = "split"
	OfVariants Question = "variants"
	OfRows     Question = "rows"
	OfViews    Question = "views"
	OfEvents   Question = "events"
	OfLeftOut  Question = "left_out"
	OfOutliers Question = "outliers"
)

// Questions are in the order in which a reader meets them.
var Questions = []Question{OfSplit, OfVariants, OfRows, OfViews, OfEvents, OfLeftOut, OfOutliers}

// Check is one test of whether the numbers can be trusted.
type Check struct {
	Check string `json:"check"`
	// Question is empty in a segment's own check, and in the reports of earlier releases.
	Question Question `json:"question,omitempty"`
	Status   Status   `json:"status"`
	// Withholds names the metrics that a warning keeps from deciding.
	Withholds []string `json:"withholds,omitempty"`
	// Note marks a check that is OK, but found something to tell. Its Message is among the report's Notes too.
	Note    bool     `json:"note,omitempty"`
	P       *float64 `json:"p,omitempty"`
	Count   int      `json:"count,omitempty"`
	Message string   `json:"message"`
}
