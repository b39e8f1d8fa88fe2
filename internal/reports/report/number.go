package report

import (
	"encoding/json"
	"math"
)

// Number is NaN, and null in JSON, where a value is undefined.
type Number float64

// Defined reports whether n is a finite number.
func (n Number) Defined() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Defined() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = Number(math.NaN()) // null leaves it so
	return json.Unmarshal(data, (*float64)(n))
}

// Interval is a pair of numbers, or null in JSON.
type Interval [2]float64

// Defined reports whether both ends are finite.
func (i Interval) Defined() bool { return Number(i[0]).Defined() && Number(i[1]).Defined() }

// MarshalJSON implements json.Marshaler.
func (i Interval) MarshalJSON() ([]byte, error) {
	if !i.Defined() {
		return []byte("null"), nil
	}
	return json.Marshal([2]float64(i))
}

// UnmarshalJSON implements json.Unmarshaler.
func (i *Interval) UnmarshalJSON(data []byte) error {
	*i = Interval{math.NaN(), math.NaN()}
	return json.Unmarshal(data, (*[2]float64)(i))
}
