package report

// Model is the evidence behind one variant's model metrics. Which parts it has depends on the task.
type Model struct {
	// ROC is (false positive rate, recall), and PrecisionRecall is (recall, precision).
	// Both are thinned for drawing. For a ranker, point n is for the top n items.
	ROC             [][2]float64     `json:"roc,omitempty"`
	PrecisionRecall [][2]float64     `json:"precision_recall,omitempty"`
	Calibration     []CalibrationBin `json:"calibration,omitempty"`
	Confusion       *Confusion       `json:"confusion,omitempty"`
	Classes         []Class          `json:"classes,omitempty"`
	Thresholds      []Threshold      `json:"thresholds,omitempty"`
	// COCO holds the 12 summary numbers of a detector, in their usual order.
	COCO []NamedNumber `json:"coco,omitempty"`
}

// NamedNumber is a figure with no interval.
type NamedNumber struct {
	Name  string `json:"name"`
	Value Number `json:"value"`
}

// CalibrationBin sets the mean score of some predictions beside their share of positives.
type CalibrationBin struct {
	Score       float64 `json:"score"`
	Positive    float64 `json:"positive"`
	Predictions int     `json:"predictions"`
}

// Confusion counts predictions by true class and then by predicted class.
type Confusion struct {
	Classes []string `json:"classes"`
	Counts  [][]int  `json:"counts"`
}

// Class is how a model does on one class.
type Class struct {
	Class     string `json:"class"`
	Labelled  int    `json:"labelled"`
	Predicted int    `json:"predicted"`
	Precision Number `json:"precision"`
	Recall    Number `json:"recall"`
	F1        Number `json:"f1"`
}

// The goals of threshold advice.
const (
	BestF1      = "best_f1"
	RecallAtFPR = "recall_at_fpr"
)

// Threshold is advice on where to cut a score.
type Threshold struct {
	Goal   string  `json:"goal"`
	MaxFPR float64 `json:"max_fpr,omitempty"`
	// Threshold is null if no threshold meets the goal.
	Threshold Number `json:"threshold"`
	// Fitted is measured on the rows that chose the threshold, and CrossValidated on held-out units.
	Fitted         Rates `json:"fitted"`
	CrossValidated Rates `json:"cross_validated"`
}

// Rates are what a threshold scores.
type Rates struct {
	Precision Number `json:"precision"`
	Recall    Number `json:"recall"`
	F1        Number `json:"f1"`
	FPR       Number `json:"fpr"`
}

// Drift compares distributions of scores, or of predicted classes. It needs no labels.
type Drift struct {
	// Variants sets each treatment against the control.
	Variants map[string]Divergence `json:"variants"`
	// Days sets each variant's later days against its first.
	Days map[string][]DayDrift `json:"days,omitempty"`
	// Edges bound equal-width bins of scores, and Histograms holds each variant's share in them.
	Edges      []float64            `json:"edges,omitempty"`
	Histograms map[string][]float64 `json:"histograms,omitempty"`
}

// Divergence is in nats. KL is of the distribution from its reference, and KLReverse the other way round.
type Divergence struct {
	KL        float64 `json:"kl"`
	KLReverse float64 `json:"kl_reverse"`
	PSI       float64 `json:"psi"`
	// ChancePSI is what PSI stays under 19 times in 20, with so many independent predictions and no drift.
	// It is 0 where that is unknown.
	ChancePSI float64 `json:"chance_psi,omitempty"`
}

// DayDrift is one day against the first.
type DayDrift struct {
	Date        string `json:"date"`
	Predictions int    `json:"predictions"`
	Divergence
}

// Disagreement says how often the variants' models gave different answers to the same request.
type Disagreement struct {
	// Requests counts those that every variant answered, and OfRequests is the share of them with a disagreement.
	Requests   int     `json:"requests"`
	OfRequests float64 `json:"of_requests"`
	// OfUnits is the share of their units that had one. It is nil where only a sample of requests has shadows.
	OfUnits *float64 `json:"of_units,omitempty"`
}
