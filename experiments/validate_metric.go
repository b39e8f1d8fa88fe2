package experiments

import (
	"slices"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// maxWhereBytes bounds a rule that a report runs on every event.
const maxWhereBytes = 16 << 10

func (c *checker) metric(at string, m Metric, d Definition) {
	ofOutcome := []Kind{Sum, Count, Conversion, Mean, Quantile}
	c.require(slices.Contains(ofOutcome, m.Kind) || m.Kind == Ratio, at+"kind",
		"%q is not sum, count, conversion, mean, ratio or quantile; metrics such as auc come with a model", m.Kind)
	c.require(m.Better == "" || m.Better == Higher || m.Better == Lower,
		at+"better", "%q is not higher or lower", m.Better)
	onlyFor := func(field string, set bool, kinds ...Kind) {
		c.require(!set || slices.Contains(kinds, m.Kind), at+field, "does not apply to a %s metric", m.Kind)
	}
	onlyFor("outcome", m.Outcome != "", ofOutcome...)
	onlyFor("by", m.By != "", ofOutcome...)
	onlyFor("window", m.Window != 0, ofOutcome...)
	onlyFor("where", m.Where != "", ofOutcome...)
	onlyFor("after", m.After != 0, ofOutcome...)
	onlyFor("given", m.Given != "", ofOutcome...)
	onlyFor("value", m.Value != "", Sum, Mean, Quantile)
	onlyFor("judge", m.Judge != "", Mean)
	if m.CUPED != 0 && m.CUPED != NoHistory {
		c.require(d.whyNoHistory(m) == "", at+"cuped", "%s", d.whyNoHistory(m))
		c.duration(at+"cuped", Duration(m.CUPED))
	}
	onlyFor("cap", m.Cap != nil, Sum, Count, Mean)
	onlyFor("quantile", m.Quantile != nil, Quantile)
	onlyFor("numerator", m.Numerator != "", Ratio)
	onlyFor("denominator", m.Denominator != "", Ratio)
	c.trigger(at, m, d)
	c.join(at+"by", m.By)
	c.duration(at+"window", m.Window)
	c.duration(at+"after", m.After)
	c.share(at+"cap", m.Cap)
	c.share(at+"quantile", m.Quantile)
	c.require(m.Kind != Quantile || m.Quantile != nil, at+"quantile", "is required, such as 0.95")
	if m.Kind == Ratio {
		c.operand(at+"numerator", m.Numerator, d.Metrics)
		c.operand(at+"denominator", m.Denominator, d.Metrics)
		c.require(m.Numerator != m.Denominator, at+"denominator", "is the same as the numerator")
		return
	}
	c.name(at+"outcome", m.Outcome)
	c.where(at+"where", m.Where)
	if m.Value != "" {
		c.name(at+"value", m.Value)
		c.require(m.Judge == "", at+"value", "cannot go with a judge, which guesses at the outcome's own value")
	}
	if m.Judge != "" {
		c.name(at+"judge", m.Judge)
		c.require(m.Judge != m.Outcome, at+"judge", "is the same as the outcome, which should have people's labels")
		c.require(m.By == ByRequest, at+"judge", "needs by: request, since it is set beside the label of the same request")
		c.require(m.Where == "" && m.Cap == nil && m.After == 0, at+"judge", "cannot go with where, cap or after, which would treat the labels otherwise than the judge's values")
	}
	if m.Given != "" {
		c.name(at+"given", m.Given)
		c.require(m.By != ByRequest, at+"given", "follows units, so it cannot be used with by: request")
	}
}

func (c *checker) operand(field, name string, all []Metric) {
	i := slices.IndexFunc(all, func(o Metric) bool { return o.Name == name && slices.Contains([]Kind{Sum, Count, Conversion}, o.Kind) })
	c.require(i >= 0 || name == Requests, field, "%q is not requests or the name of a sum, count or conversion metric", name)
	c.require(i < 0 || all[i].Given == "", field, "%q is taken over only some units, by its given, so it cannot be part of a ratio", name)
}

func (c *checker) where(field, text string) {
	if c.require(len(text) <= maxWhereBytes, field, "is longer than %d bytes", maxWhereBytes); c.err != nil {
		return
	}
	rule, err := eligibility.Compile(text)
	c.require(err == nil, field, "%v", err)
	c.require(!slices.Contains(rule.Reads(), "unit"), field, "reads an outcome's attributes and its value, but not its unit; leave a unit out with overrides")
	c.require(len(rule.Reads()) <= maxSegments, field, "reads %d attributes; the limit is %d", len(rule.Reads()), maxSegments)
}
