package conformance

import (
	"encoding/json"
	"strings"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// kindsOfValue has values as JSON. Those of one kind are near enough to catch a comparison that is nearly right.
var kindsOfValue = [][]string{
	{`""`, `"a"`, `"ab"`, `"b"`, `"A"`, `"é"`, `"～"`, `"😀"`, `"true"`, `"a,b"`, `"` + strings.Repeat("é", 127) + `€"`},
	{`true`, `false`, `0`, `1`, `1.0`, `"1"`, `"true"`},
	{`0`, `-0.0`, `1`, `1.0`, `-2.5`, `10`, `0.1`, `1e-7`, `1.5e-5`, `1e19`,
		`1e21`, `123456789012345678901.5`, `"10"`, `"9"`},
	{`"1"`, `"1.0"`, `"+1"`, `"1."`, `".1"`, `"1e0"`, `" 1"`, `"1\n"`, `"1_0"`, `"0x1"`,
		`"١"`, `"inf"`, `"1e999"`, `1`, `0.1`},
	{
		`9007199254740993`, `9007199254740992`, `9007199254740992.0`, `"9007199254740993"`, `9223372036854775807`,
		`9223372036854775808.0`, `"9223372036854775809"`, `-9223372036854775807`, `9223372036854775809`,
	},
	{
		`"2026-03-01"`, `"2026-03-01T00:00:00Z"`, `"2026-02-28T19:00:00-05:00"`, `"2026-02-28t23:59:60z"`,
		`"2026-02-28 23:59:59.5Z"`, `"2026-03-01T00:00:00.0000000001Z"`, `"2026-03-01T00:00:00"`, `"2026-02-29"`,
		`"2026-03-01T24:00:00Z"`, `"0000-02-29"`, `"2026-03-01T00:00:00.000000001+00:00"`,
	},
	versions,
}

var versions = []string{
	`"1.10.0"`, `"1.9.0"`, `"v1.9"`, `"1"`, `"1.0.0"`, `"1.0.0-rc.2"`, `"1.0.0-rc.10"`, `"1.0.0-rc"`, `"1.0.0-2"`,
	`"1.0.0-a-b"`, `"1.0.0+build.01"`, `"1.0.0-01"`, `"1.0-rc"`, `"01.0.0"`, `"vv1.0.0"`, `"1.0.0.0"`, `1`,
}

// value favours the kind that goes with a name, so that a rule and its attributes often meet.
func (d drawer) value(name string) string {
	favoured := map[string][]int{"a": {0, 1}, "b": {2, 3, 4}, "c.d": {5}, "constructor": {6}, "__proto__": {1}}[name]
	if favoured == nil || d.oneIn(4) {
		return pick(d, pick(d, kindsOfValue...)...)
	}
	return pick(d, kindsOfValue[pick(d, favoured...)]...)
}

func (d drawer) list(name string) string {
	var items []string
	for range d.IntN(5) {
		items = append(items, d.value(name))
	}
	return "[" + strings.Join(items, ",") + "]"
}

// attributes may give c.d twice: nested, and by its dotted name.
func (d drawer) attributes() json.RawMessage {
	var members []string
	for _, name := range []string{"a", "b", "c", "c.d", "constructor", "__proto__"} {
		value := d.value(name)
		switch shape := d.IntN(12); {
		case shape == 0, name == "c" && shape > 5:
			continue
		case shape == 1:
			value = pick(d, `null`, `[null,"a",[1],{}]`, `{}`, `{"d":null}`, `{"x":1}`)
		case name == "c":
			value = `{"d":` + d.value("c.d") + `}`
		case shape <= 3:
			value = d.list(name)
		}
		members = append(members, `"`+name+`":`+value)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

func (d drawer) rule(depth int) string {
	if depth == 0 {
		for {
			if clause := d.clause(); isValid(clause) {
				return pick(d, clause, "not ("+clause+")")
			}
		}
	}
	joined := "(" + d.rule(depth-1) + pick(d, " and ", " or ", " or ") + d.rule(depth-1) + ")"
	return pick(d, joined, "not "+joined)
}

func isValid(rule string) bool {
	_, err := eligibility.Compile(rule)
	return err == nil
}

// clause may be one that rules refuse, such as an order of booleans.
func (d drawer) clause() string {
	names := []string{"a", "a", "b", "b", "c.d", "c", "constructor", "__proto__", "unit"}
	name, relation := pick(d, names...), pick(d, " == ", " != ", " < ", " <= ", " > ", " >= ")
	other := pick(d, d.value(name), d.value(name), pick(d, names...))
	switch d.IntN(12) {
	case 0, 1, 2:
		return name + " in " + d.list(name)
	case 3:
		return d.value(name) + " in " + name
	case 4:
		return name + pick(d, " contains ", " contains ", " startsWith ", " endsWith ", " in ", " matches ") + other
	case 5:
		return pick(d, "has("+name+")", name, "true")
	case 6:
		return "semver(constructor)" + relation + pick(d, pick(d, versions...), "a")
	case 7:
		return "semver(constructor) in [" + pick(d, versions...) + ", " + pick(d, versions...) + "]"
	}
	return pick(d, name+relation+other, other+relation+name)
}
