// Package setting lets a message name a setting as its reader would write it:
// as a flag of a command, or as a field of a source.
package setting

import (
	"cmp"
	"fmt"
)

// Setting is one thing that can be said about how to read a table.
type Setting struct{ flag, field string }

// The settings that messages name.
var (
	Attribute       = Setting{"attribute", "attributes"}
	ClassScores     = Setting{"class-scores", "class_scores"}
	Columns         = Setting{"column", "columns"}
	DateOrder       = Setting{"date-order", "date_order"}
	Decimal         = Setting{"decimal", "decimal"}
	Delimiter       = Setting{"delimiter", "delimiter"}
	Experiment      = Setting{"experiment", "experiment"}
	HeaderLine      = Setting{"header-line", "header_line"}
	Outcome         = Setting{"name", "outcome"}
	Sheet           = Setting{"sheet", "sheet"}
	SkipMissingUnit = Setting{"skip-missing-unit", "skip_missing_unit: true"}
	Time            = Setting{"time", "time"}
	Timezone        = Setting{"timezone", "timezone"}
	Type            = Setting{"type", "type"}
	Value           = Setting{"value", "value"}
)

// Flag is the name under which a command registers the setting.
func (s Setting) Flag() string { return s.flag }

// Spelling is one way to write settings.
type Spelling int

const (
	// AsFlags is for commands, and for an upload, whose query is a command's flags.
	AsFlags Spelling = iota
	// AsFields is for the file that declares sources.
	AsFields
)

// Noun is what a setting is called.
func (s Spelling) Noun() string {
	if s == AsFields {
		return "field"
	}
	return "flag"
}

// Name writes a setting alone: --date-order, or `date_order`.
func (s Spelling) Name(setting Setting) string {
	if s == AsFields {
		return "`" + setting.field + "`"
	}
	return "--" + setting.flag
}

// With writes a setting and its value: --date-order dmy, or `date_order: dmy`.
func (s Spelling) With(setting Setting, value string) string {
	if s == AsFields {
		return fmt.Sprintf("`%s: %s`", setting.field, value)
	}
	return fmt.Sprintf("--%s %s", setting.flag, value)
}

// Column gives an event's field a column. An empty header stands for whichever the reader will choose.
func (s Spelling) Column(field, header string) string {
	if s == AsFields {
		return fmt.Sprintf("columns: {%s: %s}", field, cmp.Or(header, "COLUMN"))
	}
	return fmt.Sprintf("--column %s=%s", field, cmp.Or(header, "HEADER"))
}

// NoColumn says that no column holds an event's field.
func (s Spelling) NoColumn(field string) string {
	if s == AsFields {
		return fmt.Sprintf(`columns: {%s: ""}`, field)
	}
	return fmt.Sprintf("--column %s=", field)
}
