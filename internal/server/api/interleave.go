package api

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"
	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

func (s *server) interleave(c *gin.Context) error {
	w := borrow()
	defer w.release()
	body, err := w.read(c.Request, maxDecisionBytes)
	if err != nil {
		return err
	}
	var r experiments.Rankings
	q, err := decodeQuestionWith(body, &w.attrs, "", func(d *jx.Decoder, key []byte) error { return readRankings(d, key, &r) })
	if err != nil {
		return err
	}
	view := s.Catalog.View()
	if view.Find(q.experiment) == nil {
		return refuse(http.StatusNotFound, "experiment", "%v", &catalog.NotFoundError{Key: q.experiment})
	}
	blend, err := view.Decider.Interleave(q.experiment, q.unit, r, q.attrs)
	if err != nil {
		return err
	}
	q.answer = blend.Decision
	now := s.Now().UnixNano()
	if s.logDecision(&q, now, w); blend.Enrolled && q.log {
		shown := event.OfBlend(&blend, q.unit, r.Request)
		s.Node.Add(&w.batch, &shown, now)
	}
	s.Node.WriteExposures(&w.batch)
	w.reply = appendBlend(w.reply, &blend)
	return replyJSON(c, w.reply)
}

// readRankings reads a member that a plain question lacks.
func readRankings(d *jx.Decoder, key []byte, r *experiments.Rankings) (err error) {
	switch {
	case !slices.Contains([]string{"request", "length", "rankings"}, string(key)):
		return event.UnknownField(key)
	case d.Next() == jx.Null:
		return d.Null()
	case string(key) == "request":
		if err = event.ReadID(d, &r.Request); err == nil {
			err = event.CheckText("", r.Request, true)
		}
	case string(key) == "length":
		if r.Length, err = d.Int(); err != nil || r.Length < 1 {
			err = &event.Error{Message: "must be a whole number from 1"}
		}
	case d.Next() != jx.Object:
		err = &event.Error{Message: `must be an object such as {"control": ["a", "b"], "treatment": ["b", "c"]}`}
	default:
		r.ByVariant = map[string][]string{}
		err = d.Obj(func(d *jx.Decoder, variant string) (err error) {
			r.ByVariant[variant], err = event.ReadItems(d)
			for i := 0; i < len(r.ByVariant[variant]) && err == nil; i++ {
				err = event.CheckText("", r.ByVariant[variant][i], true)
			}
			if err != nil {
				return &event.Error{Message: "in " + strconv.Quote(event.SegmentValue(variant)) + ", the list or an item " + event.AsError(err).Message}
			}
			return nil
		})
	}
	return event.InField(key, err)
}

func appendBlend(dst []byte, b *experiments.Blend) []byte {
	dst = append(dst, `{"items":[`...)
	for i, item := range b.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = event.AppendString(dst, item)
	}
	dst = event.AppendTeams(append(dst, `],"teams":`...), len(b.Items), b.Team)
	dst = strconv.AppendBool(append(dst, `,"enrolled":`...), b.Enrolled)
	return append(append(append(dst, `,"reason":"`...), b.Reason...), "\"}\n"...)
}
