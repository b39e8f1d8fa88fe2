package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"unsafe"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/eligibility"
)

const (
	maxListEntries = 1000
	maxNesting     = 16
)

// view makes text of a body's bytes without copying them. What these readers
// return is therefore valid only while the body is unchanged; clone it to keep it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// InField gives an error from one of the readers its field's name.
func InField(key []byte, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Field: string(key), Message: AsError(err).Message}
}

// UnknownField refuses a field by name.
func UnknownField(key []byte) error {
	return fault(SegmentValue(string(key[:min(len(key), MaxTextBytes)])), "is not a known field")
}

// RequireEnd refuses anything but white space after the last value.
func RequireEnd(d *jx.Decoder) error {
	if d.Next() != jx.Invalid || !errors.Is(d.Skip(), io.EOF) {
		return fault("", "malformed JSON: unexpected text after the last value")
	}
	return nil
}

// ReadID reads text, or the digits of an integer however large.
func ReadID(d *jx.Decoder, id *string) error {
	var text []byte
	var err error
	switch d.Next() {
	case jx.String:
		text, err = d.StrBytes()
	case jx.Number:
		if text, err = readNumber(d); bytes.ContainsAny(text, ".eE") {
			return fault("", "must be text or a whole number, not %.40s", text)
		}
	default:
		return fault("", "must be text or a whole number")
	}
	if len(text) > MaxTextBytes {
		return fault("", "is longer than %d bytes", MaxTextBytes)
	}
	*id = view(text)
	return err
}

// ReadBool reads true or false.
func ReadBool(d *jx.Decoder, b *bool) (err error) {
	if *b, err = d.Bool(); err != nil {
		return fault("", "must be true or false")
	}
	return nil
}

// readNumber returns the digits of the number that comes next.
func readNumber(d *jx.Decoder) ([]byte, error) {
	raw, err := d.Raw()
	return bytes.TrimSpace(raw), err
}

// readFloat leaves rounding to strconv, so a score is exactly what its sender wrote.
func readFloat(d *jx.Decoder, x *float64) error {
	if d.Next() != jx.Number {
		return fault("", "must be a number")
	}
	text, err := readNumber(d)
	if err != nil {
		return err
	}
	if *x, err = strconv.ParseFloat(view(text), 64); err != nil {
		return fault("", "is too large")
	}
	return nil
}

// ReadAttributes appends the members of an object, nested ones under dotted names.
func ReadAttributes(d *jx.Decoder, attrs *[]eligibility.Attribute) error {
	if d.Next() != jx.Object {
		return fault("", "must be an object")
	}
	return readMembers(d, attrs, len(*attrs)+maxAttributes, "", 0)
}

func readMembers(d *jx.Decoder, attrs *[]eligibility.Attribute, limit int, prefix string, depth int) error {
	if depth > maxNesting {
		return fault("", "is nested more than %d deep", maxNesting)
	}
	return d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		if len(prefix)+len(key) > MaxTextBytes {
			return fault("", "has a name longer than %d bytes", MaxTextBytes)
		}
		name := prefix + view(key)
		switch d.Next() {
		case jx.Object:
			return readMembers(d, attrs, limit, name+".", depth+1)
		case jx.String:
			text, err := d.StrBytes()
			if err != nil {
				return err
			}
			*attrs = append(*attrs, eligibility.String(name, view(text)))
		case jx.Number:
			text, err := readNumber(d)
			if err != nil {
				return err
			}
			if whole, err := strconv.Atoi(view(text)); err == nil {
				*attrs = append(*attrs, eligibility.Int(name, whole))
			} else {
				*attrs = eligibility.AppendValue(*attrs, name, json.Number(text))
			}
		default:
			value, err := readAny(d, true)
			if err != nil {
				return err
			}
			*attrs = eligibility.AppendValue(*attrs, name, value)
		}
		if len(*attrs) > limit {
			return fault("", "has more than %d entries", maxAttributes)
		}
		return nil
	})
}

// readAny reads a scalar or a list of scalars. No rule can reach deeper into a list, so the rest is skipped.
func readAny(d *jx.Decoder, allowList bool) (any, error) {
	switch next := d.Next(); {
	case next == jx.String:
		return d.Str()
	case next == jx.Bool:
		return d.Bool()
	case next == jx.Number:
		text, err := readNumber(d)
		return json.Number(text), err
	case next == jx.Array && allowList:
		list := []any{}
		err := d.Arr(func(d *jx.Decoder) error {
			if len(list) == maxListEntries {
				return fault("", "has a list of more than %d entries", maxListEntries)
			}
			entry, err := readAny(d, false)
			list = append(list, entry)
			return err
		})
		return list, err
	}
	return nil, d.Skip()
}
