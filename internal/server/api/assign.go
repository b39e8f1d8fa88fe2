package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/sticky"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

func (s *server) assign(c *gin.Context, from *page) error {
	w := borrow()
	defer w.release()
	body, err := w.read(c.Request, from.limit(maxDecisionBytes))
	if err != nil {
		return err
	}
	var questions [1]question
	q := &questions[0]
	if *q, err = decodeQuestion(body, &w.attrs, ""); err != nil {
		return err
	}
	view := s.Catalog.View()
	if view.Find(q.experiment) == nil {
		return refuse(http.StatusNotFound, "experiment", "%v", &catalog.NotFoundError{Key: q.experiment})
	}
	s.decide(c.Request.Context(), view, questions[:], w)
	if from != nil {
		q.answer.Shadows = nil // a page logs no predictions, and is not to see what is not served
	}
	w.reply = append(appendDecision(w.reply, &q.answer), '\n')
	return replyJSON(c, w.reply)
}

func (s *server) assignments(c *gin.Context) error {
	w := borrow()
	defer w.release()
	body, err := w.read(c.Request, event.MaxBatchBytes)
	if err != nil {
		return err
	}
	questions, err := decodeQuestions(body, w)
	if err != nil {
		return err
	}
	view := s.Catalog.View()
	for i := range questions {
		if key := questions[i].experiment; view.Find(key) == nil {
			r := refuse(http.StatusNotFound, fmt.Sprintf("requests[%d].experiment", i), "request %d: %v", i, &catalog.NotFoundError{Key: key})
			r.Index = new(i)
			return r
		}
	}
	for rest := questions; len(rest) > 0; {
		some := withAttributes(rest, w)
		s.decide(c.Request.Context(), view, some, w)
		for i := range some {
			some[i].attrs = nil
		}
		rest = rest[len(some):]
	}
	w.reply = append(w.reply, `{"decisions":[`...)
	for i := range questions {
		if i > 0 {
			w.reply = append(w.reply, ',')
		}
		// Payloads can make the reply many thousand times the request.
		if w.reply = appendDecision(w.reply, &questions[i].answer); len(w.reply) > replyChunkBytes {
			if c.Header("Content-Type", jsonContentType[0]); !sent(c, w.reply) {
				return nil
			}
			w.reply = w.reply[:0]
		}
	}
	w.reply = append(w.reply, "]}\n"...)
	return replyJSON(c, w.reply)
}

// decide answers the questions, and returns once their exposures have reached the operating system.
func (s *server) decide(ctx context.Context, view *catalog.View, questions []question, w *scratch) {
	var claims []store.Claim
	for i := range questions {
		q := &questions[i]
		if q.answer = view.Decider.Decide(q.experiment, q.unit, q.attrs, ""); q.answer.NeedsSticky() {
			claims = append(claims, sticky.Claim(&q.answer, q.unit, q.log))
		}
	}
	now := s.Now().UnixNano()
	var earlier []string
	if len(claims) > 0 {
		earlier = s.Sticky.Earlier(ctx, claims)
	}
	for i := range questions {
		q := &questions[i]
		if q.answer.NeedsSticky() {
			if earlier[0] != "" {
				q.answer = sticky.Again(view.Decider, q.experiment, q.unit, q.attrs, earlier[0])
			}
			earlier = earlier[1:]
		}
		s.logDecision(q, now, w)
	}
	s.Node.WriteExposures(&w.batch)
	w.batch.Reset()
}

// logDecision counts a question's answer, and adds its exposures to the batch.
func (s *server) logDecision(q *question, now int64, w *scratch) {
	s.meters.decided(q.answer.Reason)
	for _, d := range [...]*experiments.Decision{&q.answer, q.answer.Holdout()} {
		if q.log && d != nil && event.Logs(d) {
			logged := event.Of(d, q.unit, q.attrs)
			s.Node.Add(&w.batch, &logged, now)
		}
	}
}

func (s *server) explain(c *gin.Context) error {
	e, err := s.experiment(c)
	if err != nil {
		return err
	}
	w := borrow()
	defer w.release()
	body, err := w.read(c.Request, maxDecisionBytes)
	if err != nil {
		return err
	}
	q, err := decodeQuestion(body, &w.attrs, e.Key)
	if err != nil {
		return err
	}
	c.PureJSON(http.StatusOK, s.Sticky.Explain(c.Request.Context(), s.Catalog.View().Decider, e.Key, q.unit, q.attrs))
	return nil
}
