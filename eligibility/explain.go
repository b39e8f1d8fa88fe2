package eligibility

import "strings"

// Clause is one condition that kept a unit out.
type Clause struct {
	// Text is the condition, with any enclosing "not" applied and long lists
	// and strings abbreviated.
	Text string `json:"text"`
	// Result is what Text came to, in three-valued logic: "false" or "unknown"
	// for a clause that failed, never "true".
	Result string `json:"result"`
	// Saw holds the values that the clause read, by name; nil means missing.
	Saw map[string]any `json:"saw"`
}

// Explain returns the clauses that keep a unit from matching, in the order they
// are written, or none if it matches. Unlike Match, it allocates.
func (r *Rule) Explain(unit string, attrs []Attribute) []Clause {
	if r == nil || r.root == nil {
		return nil
	}
	s := subject{unit: value{scalar: textScalar(unit)}, attrs: attrs}
	return r.root.appendFailures(nil, &s)
}

func (n *node) appendFailures(failures []Clause, s *subject) []Clause {
	if n.holds(s) {
		return failures
	}
	if !n.isGroup() {
		return append(failures, n.failure(s))
	}
	for _, child := range n.children {
		failures = child.appendFailures(failures, s)
	}
	return failures
}

func (n *node) failure(s *subject) Clause {
	clause := Clause{Text: n.text, Result: "false", Saw: map[string]any{}}
	if n.test(s) == unknown {
		clause.Result = "unknown"
	}
	if n.op == opHas {
		for i := range s.attrs {
			a := &s.attrs[i]
			if _, repeated := clause.Saw[a.name]; !repeated && a.isNestedIn(n.left.name) {
				clause.Saw[strings.Clone(a.name)] = a.value.native()
			}
		}
		// "user: null" would contradict the "user.id" that was just listed.
		if len(clause.Saw) > 0 && s.read(&n.left).kind == kindMissing {
			return clause
		}
	}
	for _, o := range []*operand{&n.left, &n.right} {
		if o.origin != fromLiteral {
			clause.Saw[o.name] = s.read(o).native()
		}
	}
	return clause
}
