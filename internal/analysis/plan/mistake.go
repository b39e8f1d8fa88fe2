package plan

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// Mistake is how one answer stands to its label, and to the control's answer.
type Mistake struct {
	// Kind is a place in the task's Errors, counted from 1. It is 0 for an answer that is right.
	Kind int
	// Change is empty where the control did as well, or gave no answer.
	Change Change
}

// Change is what a treatment did to a request.
type Change string

// The changes.
const (
	Mended Change = "mended"
	Broke  Change = "broke"
)

// Name is that of the mistake's kind in a task, or empty.
func (m Mistake) Name(task known.Task) string {
	if m.Kind == 0 {
		return ""
	}
	return task.Errors[m.Kind-1]
}

// MistakeOf takes an answer to a request that has its label.
func (p *Plan) MistakeOf(answer *Output, r *Request) Mistake {
	own := p.errorOf(answer, &r.Truth)
	m := Mistake{Kind: own.kind}
	if len(r.Outputs) == 1 || r.OutputOf(0) == nil || !p.ComparesShadows() {
		return m
	}
	switch ofControl := p.errorOf(r.OutputOf(0), &r.Truth); {
	case own.size < ofControl.size:
		m.Change = Mended
	case own.size > ofControl.size:
		m.Change = Broke
	}
	return m
}

// IsMistaken reports whether a request has a label, and an answer that is wrong.
func (p *Plan) IsMistaken(r *Request) bool {
	isWrong := func(answer Output) bool { return p.errorOf(&answer, &r.Truth).kind != 0 }
	return r.State == Labelled && slices.ContainsFunc(p.ComparedAnswers(r), isWrong)
}

// ComparedAnswers leaves out the shadows that cannot be set against the served answer.
func (p *Plan) ComparedAnswers(r *Request) []Output {
	if p.ComparesShadows() {
		return r.Outputs
	}
	return r.Outputs[:1]
}

// sizedError has a Mistake's Kind, and a size that orders the answers to one request.
type sizedError struct {
	kind int
	size float64
}

func (p *Plan) errorOf(answer *Output, truth *Truth) sizedError {
	const first, second = 1, 2
	switch task := &p.Task; {
	case task.HasThreshold && answer.Positive == (truth.Value == 1):
	case task.HasThreshold && answer.Positive:
		return sizedError{second, 1}
	case task.HasThreshold:
		return sizedError{first, 1}
	case task.Answer == known.Class && answer.Class != truth.Class:
		if known.ClassName(answer.Class) != known.ClassName(truth.Class) {
			return sizedError{first, 1}
		}
	case task.Answer == known.Items && p.showsNothingRelevant(answer, truth):
		return sizedError{first, 1}
	case task.Answer == known.Score && answer.Score < truth.Value:
		return sizedError{first, truth.Value - answer.Score}
	case task.Answer == known.Score && answer.Score > truth.Value:
		return sizedError{second, answer.Score - truth.Value}
	}
	return sizedError{}
}

// showsNothingRelevant goes by a ranking's first cut-off. It is false where there was nothing to find, unless such a
// request counts as 0.
func (p *Plan) showsNothingRelevant(answer *Output, truth *Truth) bool {
	cutoff := math.MaxInt32
	if len(p.ModelMetrics) > 0 && p.ModelMetrics[0].At > 0 {
		cutoff = int(p.ModelMetrics[0].At)
	}
	shown := answer.Items[:min(len(answer.Items), cutoff)]
	couldFind := p.EmptyRankingsCount || truth.Unranked > 0
	for _, gain := range truth.Gains {
		if gain.Value > 0 && slices.Contains(shown, gain.Item) {
			return false
		}
		couldFind = couldFind || gain.Value > 0
	}
	return couldFind
}

// ComparesShadows is false where only the served list could get clicks, so that it would always look better.
func (p *Plan) ComparesShadows() bool {
	return p.Task.Answer != known.Items || !p.EmptyRankingsCount || !p.IsLive()
}
