package importer

import (
	"regexp"
	"strings"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// bindAttributes takes every column that is left for a profile, unless some are named.
func (f *file) bindAttributes() error {
	headers := f.Attributes
	if f.Type == event.Profile && len(headers) == 0 {
		headers = f.unusedHeaders()
	}
	for _, header := range headers {
		column, err := f.table.Column(header)
		if err != nil {
			return err
		}
		f.attributes, f.used[column.Name()] = append(f.attributes, segment{strings.TrimPrefix(header, "attributes."), column}), true
	}
	return nil
}

var (
	// A zero in front, as in a postal code, makes it text.
	wholeNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,17})$`)
	otherNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)([.,]\d+|([.,]\d+)?[eE][-+]\d+)$`)
)

// readAttributes gives each cell the type that it is written as.
func (f *file) readAttributes(c *cells, r *record) {
	var attrs []eligibility.Attribute
	for _, a := range f.attributes {
		attrs = appendCell(attrs, a.name, c, a.column)
	}
	r.Attributes = event.Typed(attrs)
}

func appendCell(attrs []eligibility.Attribute, name string, c *cells, column *table.Column) []eligibility.Attribute {
	switch text := c.row.Text(column); {
	case c.row.Missing(column) && text != "NA" && !strings.EqualFold(text, "none"): // a region, and a common category
		return attrs
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return append(attrs, eligibility.Bool(name, strings.EqualFold(text, "true")))
	case wholeNumber.MatchString(text):
		return event.Attribute{Name: name, Value: text}.AppendTyped(attrs)
	case otherNumber.MatchString(text):
		x, _, err := c.row.Number(column)
		c.keep(err)
		return append(attrs, eligibility.Float(name, x))
	default:
		return append(attrs, eligibility.String(name, text))
	}
}
