package api

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// The decision routes have their own codec, because reflection would cost as
// much as the rest of the request. Fuzz tests hold it to encoding/json.

const maxDecisions = 10_000

// question asks for one decision.
type question struct {
	experiment, unit string
	attrs            []eligibility.Attribute
	log              bool
	answer           experiments.Decision
	// source stands in for attrs in a large batch, since decoded they can be forty times the size.
	source []byte
}

// decodeQuestion keeps the question's attributes at the end of pool. experiment is a default, if any.
func decodeQuestion(body []byte, pool *[]eligibility.Attribute, experiment string) (question, error) {
	return decodeQuestionWith(body, pool, experiment, nil)
}

// decodeQuestionWith has further, unless it is nil, read the members that a question lacks.
func decodeQuestionWith(body []byte, pool *[]eligibility.Attribute, experiment string, further func(*jx.Decoder, []byte) error) (question, error) {
	d := event.NewDecoder(body)
	q, err := readQuestionWith(d, pool, experiment, further)
	if err == nil {
		err = event.RequireEnd(d)
	}
	if err != nil {
		return q, event.AsError(err)
	}
	return q, nil
}

func decodeQuestions(body []byte, w *scratch) (questions []question, err error) {
	var refused *refusal
	listed, read := false, readQuestion
	if len(body) > maxDecisionBytes {
		read = checkQuestion
	}
	one := func(d *jx.Decoder) error {
		if len(questions) == maxDecisions {
			refused = refuse(http.StatusRequestEntityTooLarge, "requests", "requests: has more than %d entries", maxDecisions)
			return refused
		}
		q, err := read(d, &w.attrs, "")
		if err != nil {
			cause, i := event.AsError(err), len(questions)
			refused = refuse(http.StatusBadRequest, strings.TrimSuffix(fmt.Sprintf("requests[%d].%s", i, cause.Field), "."), "request %d: %v", i, cause)
			refused.Index = &i
		}
		questions = append(questions, q)
		return err
	}
	d := event.NewDecoder(body)
	needsList := &event.Error{Field: "requests", Message: "is required, and must be a list"}
	err = readObject(d, func(d *jx.Decoder, key []byte) error {
		switch {
		case string(key) != "requests":
			return event.UnknownField(key)
		case d.Next() != jx.Array:
			return needsList
		}
		questions, listed = w.questions[:0], true
		return d.Arr(one)
	})
	if err == nil {
		err = event.RequireEnd(d)
	}
	switch {
	case refused != nil:
		return nil, refused
	case err != nil:
		return nil, event.AsError(err)
	case !listed:
		return nil, needsList
	}
	w.questions = questions
	return questions, nil
}

// checkQuestion is readQuestion, but leaves the attributes for withAttributes.
func checkQuestion(d *jx.Decoder, pool *[]eligibility.Attribute, experiment string) (question, error) {
	source, err := d.Raw()
	if err != nil {
		return question{}, err
	}
	q, err := decodeQuestion(source, pool, experiment)
	q.attrs, q.source, *pool = nil, source, (*pool)[:0]
	return q, err
}

// withAttributes returns as many of the first questions as can have their attributes in memory together.
func withAttributes(questions []question, w *scratch) []question {
	if questions[0].source == nil {
		return questions
	}
	w.attrs = w.attrs[:0]
	count := 0
	for size := 0; count < len(questions) && size < maxDecisionBytes; count++ {
		q := &questions[count]
		whole, _ := decodeQuestion(q.source, &w.attrs, "") // it has been checked
		q.attrs, size = whole.attrs, size+len(q.source)
	}
	return questions[:count]
}

func readObject(d *jx.Decoder, member func(*jx.Decoder, []byte) error) error {
	if d.Next() != jx.Object {
		return &event.Error{Message: "expected a JSON object"}
	}
	return d.ObjBytes(member)
}

func readQuestion(d *jx.Decoder, pool *[]eligibility.Attribute, experiment string) (question, error) {
	return readQuestionWith(d, pool, experiment, nil)
}

func readQuestionWith(d *jx.Decoder, pool *[]eligibility.Attribute, experiment string, further func(*jx.Decoder, []byte) error) (question, error) {
	q := question{experiment: experiment, log: true}
	err := readObject(d, func(d *jx.Decoder, key []byte) error {
		var read func() error
		switch string(key) {
		case "experiment":
			read = func() error { return event.ReadID(d, &q.experiment) }
		case "unit":
			read = func() error { return event.ReadID(d, &q.unit) }
		case "log":
			read = func() error { return event.ReadBool(d, &q.log) }
		case "attributes":
			read = func() error {
				start := len(*pool)
				err := event.ReadAttributes(d, pool)
				q.attrs = (*pool)[start:]
				return err
			}
		default:
			if further != nil {
				return further(d, key)
			}
			return event.UnknownField(key)
		}
		if d.Next() == jx.Null {
			return d.Null()
		}
		return event.InField(key, read())
	})
	if err == nil {
		err = event.CheckText("experiment", q.experiment, true)
	}
	if err == nil {
		err = event.CheckText("unit", q.unit, true)
	}
	return q, err
}

func appendDecision(dst []byte, d *experiments.Decision) []byte {
	dst = event.AppendString(append(dst, `{"experiment":`...), d.Experiment)
	dst = strconv.AppendInt(append(dst, `,"phase":`...), int64(d.Phase), 10)
	if d.Period != 0 {
		dst = strconv.AppendInt(append(dst, `,"period":`...), int64(d.Period), 10)
	}
	if d.Block != 0 {
		dst = strconv.AppendInt(append(dst, `,"block":`...), int64(d.Block), 10)
	}
	dst = appendVariant(append(dst, ','), d.Variant, d.Payload, d.Threshold)
	dst = strconv.AppendBool(append(dst, `,"enrolled":`...), d.Enrolled)
	dst = append(append(append(dst, `,"reason":"`...), d.Reason...), '"')
	if len(d.Shadows) > 0 {
		dst = append(dst, `,"shadows":[`...)
		for _, shadow := range d.Shadows {
			dst = appendVariant(append(dst, '{'), shadow.Variant, shadow.Payload, shadow.Threshold)
			dst = append(dst, "},"...)
		}
		dst[len(dst)-1] = ']'
	}
	return append(dst, '}')
}

// appendVariant writes the members that a decision and each of its shadows have.
func appendVariant(dst []byte, key string, payload []byte, threshold *float64) []byte {
	dst = event.AppendString(append(dst, `"variant":`...), key)
	dst = append(append(dst, `,"payload":`...), payload...)
	if len(payload) == 0 {
		dst = append(dst, "null"...)
	}
	if threshold != nil {
		dst = strconv.AppendFloat(append(dst, `,"threshold":`...), *threshold, 'g', -1, 64)
	}
	return dst
}
