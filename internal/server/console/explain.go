package console

import (
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/sticky"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// explainTimeout is longer than a decision's: a person would rather wait than read the fallback.
const explainTimeout = 3 * time.Second

type explainView struct {
	Unit, Attributes input
	Answer           *experiments.Explanation
}

func (s *console) explain(c *gin.Context, e experiments.Experiment) error {
	unit, asked := c.GetQuery("unit")
	unit = strings.TrimSpace(unit) // as pasted. The API's explain takes an id that really has such spaces
	view := &explainView{
		Unit: input{Name: "unit", Label: "Unit id", Value: unit, Placeholder: "user-42"},
		Attributes: input{
			Name: "attributes", Label: "Attributes, as JSON", Value: c.Query("attributes"), Lines: 3, Code: true, Placeholder: `{"country": "US", "age": 31}`,
		},
	}
	if asked {
		if err := event.CheckText("unit", unit, true); err != nil {
			view.Unit.Error = event.AsError(err).Message
		} else if attrs, err := readAttributes(view.Attributes.Value); err != nil {
			view.Attributes.Error = event.AsError(err).Error()
		} else {
			keeper := sticky.Keeper{Store: s.Store, Timeout: explainTimeout}
			view.Answer = new(keeper.Explain(c.Request.Context(), s.Catalog.View().Decider, e.Key, unit, attrs))
		}
	}
	return s.show(c, "explain", s.pageOf(c, e, "Explain", view))
}

func readAttributes(text string) (attrs []eligibility.Attribute, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	decoder := event.NewDecoder([]byte(text))
	if err := event.ReadAttributes(decoder, &attrs); err != nil {
		return nil, err
	}
	return attrs, event.RequireEnd(decoder)
}
