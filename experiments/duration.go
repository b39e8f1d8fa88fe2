package experiments

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time, written in JSON as "7d", "36h" or "1d12h". A day is 24 hours.
type Duration time.Duration

const (
	day = 24 * time.Hour
	// maxDuration keeps a time plus a window and a delay within int64 nanoseconds.
	maxDuration = 3650 * day
)

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)([dw])(.*)$`)

// String returns the form used in JSON.
func (d Duration) String() string {
	days, rest := time.Duration(d)/day, time.Duration(d)%day
	text := rest.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.Replace(strings.TrimSuffix(text, "0s"), "h0m", "h", 1)
	}
	switch {
	case days == 0:
		return text
	case rest == 0:
		return fmt.Sprintf("%dd", days)
	}
	return fmt.Sprintf("%dd%s", days, text)
}

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalJSON implements json.Unmarshaler. Only zero may go without a unit.
func (d *Duration) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if text == "null" {
		return nil
	}
	days := 0.0
	if m := leadingDays.FindStringSubmatch(text); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64) // the pattern admits only numbers
		if m[2] == "w" {
			days *= 7
		}
		text = "0s" + m[3]
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 {
		return fmt.Errorf("%.40s is not a duration; write it like 30m, 12h or 7d", data)
	}
	if days*float64(day)+float64(rest) > float64(maxDuration) {
		return fmt.Errorf("%.40s is longer than the limit of %s", data, Duration(maxDuration))
	}
	*d = Duration(time.Duration(days*float64(day)) + rest)
	return nil
}
