package event

import (
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// plainFlags are the flags that are a member of their own in JSON, and are left out when false.
var plainFlags = [...]struct {
	flag  Flags
	field string
}{{Shadow, "shadow"}, {Censored, "censored"}, {Fallback, "fallback"}, {NoAmount, "no_amount"}, {DateOnly, "date_only"}}

// AppendJSON appends a valid event as one line of NDJSON. An event with no ID takes the next of ids.
func (e *Event) AppendJSON(dst []byte, ids *IDs) []byte {
	if e.Type == TurnedAway {
		return e.asOutcome().AppendJSON(dst, ids)
	}
	dst = append(append(append(dst, `{"type":"`...), e.Type.String()...), `","id":`...)
	if e.ID != "" {
		dst = AppendString(dst, e.ID)
	} else {
		dst = append(ids.Append(append(dst, '"')), '"')
	}
	for _, f := range textsOf[e.Type] {
		if text := f.text.of(e); text != "" && f.text != idText {
			dst = AppendString(appendField(dst, f.name), text)
		}
	}
	if e.Time != 0 {
		dst = append(time.Unix(0, e.Time).UTC().AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano), '"')
	}
	if e.Phase != 0 {
		dst = strconv.AppendUint(appendField(dst, "phase"), uint64(e.Phase), 10)
	}
	if e.Period != 0 {
		dst = strconv.AppendUint(appendField(dst, "period"), uint64(e.Period), 10)
	}
	if e.Flags.Has(HasValue) {
		dst = strconv.AppendFloat(appendField(dst, e.Type.valueField()), e.Value, 'g', -1, 64)
	}
	if e.Flags.Has(HasPositive) {
		dst = strconv.AppendBool(appendField(dst, "positive"), e.Flags.Has(Positive))
	}
	for _, flag := range plainFlags {
		if e.Flags.Has(flag.flag) {
			dst = append(appendField(dst, flag.field), "true"...)
		}
	}
	if e.Flags.Has(HasItems) {
		dst = append(dst, `,"items":[`...)
		for i, item := range e.Items {
			dst = AppendString(appendSeparator(dst, i), item)
		}
		dst = append(dst, ']')
	}
	if e.Teams != nil {
		dst = AppendTeams(appendField(dst, "teams"), len(e.Teams), func(place int) string { return e.Teams[place] })
	}
	if e.Scores != nil {
		dst = AppendScores(appendField(dst, "scores"), e.Scores)
	}
	if e.Probability != 0 {
		dst = strconv.AppendFloat(appendField(dst, "probability"), e.Probability, 'g', -1, 64)
	}
	if len(e.Attributes) > 0 {
		dst = append(dst, `,"attributes":{`...)
		for i, a := range e.Attributes {
			if dst = append(AppendString(appendSeparator(dst, i), a.Name), ':'); e.Type == Exposure {
				dst = AppendString(dst, a.Value)
			} else {
				dst = append(dst, a.Value...)
			}
		}
		dst = append(dst, '}')
	}
	return append(dst, "}\n"...)
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			var escaped jx.Writer
			escaped.Str(text)
			return append(dst, escaped.Buf...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

func appendField(dst []byte, name string) []byte {
	return append(append(append(dst, `,"`...), name...), `":`...)
}

func appendSeparator(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}
