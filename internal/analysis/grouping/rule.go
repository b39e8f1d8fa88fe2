package grouping

import (
	"slices"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// RuleWithout returns a condition of eligibility that holds for all units but those of the group at a place. It can be
// joined to another with "and". It is empty where there is none.
func (g Grouping) RuleWithout(place int, attribute string) string {
	group, name := g.Groups[place], nameInRule(attribute)
	switch {
	case group.Other || strings.HasPrefix(group.Value, "["): // a list is not equal to its text
		return ""
	case group.Value == "":
		return "has(" + name + ")"
	}
	// A comparison fails for a unit that lacks the attribute, or has it as another type. Those need clauses too.
	clauses := slices.Concat([]string{"not has(" + name + ")"}, group.outside(name), g.ofOtherTypes(group, name))
	rule := "(" + strings.Join(clauses, " or ") + ")"
	if _, err := eligibility.Compile(rule); err != nil {
		return ""
	}
	return rule
}

func (g Group) outside(name string) (clauses []string) {
	if g.Range == nil {
		return []string{name + " not in [" + strings.Join(g.literals(), ", ") + "]"}
	}
	if above := g.Range.Above; above != nil {
		clauses = append(clauses, name+" <= "+strconv.FormatFloat(*above, 'f', -1, 64))
	}
	if upTo := g.Range.UpTo; upTo != nil {
		clauses = append(clauses, name+" > "+strconv.FormatFloat(*upTo, 'f', -1, 64))
	}
	return clauses
}

// ofOtherTypes admits the values that cannot be compared with a group's.
func (g Grouping) ofOtherTypes(group Group, name string) (clauses []string) {
	if group.Range != nil {
		var texts []string
		for _, other := range g.Groups {
			if other.Range == nil && other.Value != "" {
				texts = append(texts, other.literals()...)
			}
		}
		if texts != nil {
			clauses = append(clauses, name+" in ["+strings.Join(texts, ", ")+"]")
		}
		return clauses
	}
	if !group.isNumber() && slices.ContainsFunc(g.Groups, Group.isNumber) {
		clauses = append(clauses, name+" < 0", name+" >= 0")
	}
	if !group.isBoolean() && slices.ContainsFunc(g.Groups, Group.isBoolean) {
		clauses = append(clauses, name+" in [true, false]")
	}
	return clauses
}

func (g Group) isNumber() bool {
	x, isNumber := numberOf(g.Value)
	return g.Range != nil || isNumber && strconv.FormatFloat(x, 'f', -1, 64) == g.Value
}

func (g Group) isBoolean() bool {
	return slices.Contains(g.spellings, "true") || slices.Contains(g.spellings, "false")
}

// literals lists each spelling, in every type that it may have been sent as, since an exposure keeps only the text.
func (g Group) literals() (all []string) {
	for _, spelling := range g.spellings {
		all = append(all, strconv.Quote(spelling))
	}
	if g.isNumber() || g.isBoolean() {
		all = append(all, strings.ToLower(g.Value))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// nameInRule quotes a name that a rule would not read as it stands.
func nameInRule(attribute string) string {
	rule, err := eligibility.Compile(attribute + ` == "a"`)
	if err == nil && slices.Equal(rule.Reads(), []string{attribute}) && attribute != "unit" {
		return attribute
	}
	return "$env[" + strconv.Quote(attribute) + "]"
}
