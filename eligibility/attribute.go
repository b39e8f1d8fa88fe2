package eligibility

// Attribute is one named fact about a unit. A nested attribute has a flat,
// dotted name such as "user.country".
type Attribute struct {
	name  string
	value value
}

// String returns a text attribute.
func String(name, v string) Attribute {
	return Attribute{name, value{scalar: textScalar(v)}}
}

// Int returns an integer attribute.
func Int(name string, v int) Attribute {
	return Attribute{name, value{scalar: intScalar(int64(v))}}
}

// Float returns a number attribute. NaN and the infinities count as missing.
func Float(name string, v float64) Attribute {
	return Attribute{name, value{scalar: floatScalar(v)}}
}

// Bool returns a boolean attribute.
func Bool(name string, v bool) Attribute {
	return Attribute{name, value{scalar: boolScalar(v)}}
}

// Strings returns a list attribute, for rules such as `"beta" in groups`. It
// does not copy v.
func Strings(name string, v []string) Attribute {
	return Attribute{name, value{scalar{kind: kindList}, &list{texts: v}}}
}

// Name returns the attribute's name.
func (a Attribute) Name() string { return a.name }

// Value returns a string, int64, float64, bool or []any, or nil if the value
// counts as missing. The result can always be encoded as JSON.
func (a Attribute) Value() any { return a.value.native() }

// Text returns the value of a text attribute, without a copy. It is empty for any other.
func (a Attribute) Text() string { return a.value.text }

// AppendText appends the value as a segment label: text as it is, 18 and 18.0
// both as "18", "true" or "false", a list joined by commas, and nothing for a
// missing value. It allocates only to grow dst.
func (a Attribute) AppendText(dst []byte) []byte {
	if a.value.kind != kindList {
		return a.value.appendText(dst)
	}
	for i := range a.value.list.len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = a.value.list.at(i).appendText(dst)
	}
	return dst
}
