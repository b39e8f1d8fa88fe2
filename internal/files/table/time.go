package table

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/evenhand-ab/evenhand/internal/files/setting"
)

// dateOrder says which of 01/02 is the month. It is empty while unknown.
type dateOrder string

const (
	dayFirst   dateOrder = "day first"
	monthFirst dateOrder = "month first"
)

// Time reads a cell as a date, a time or an epoch time. A missing cell is not present, and no error.
func (r *Row) Time(c *Column) (t time.Time, present bool, err error) {
	return r.TimeIn(c, r.table.options.Zone)
}

// TimeIn is Time with another zone in the place of Options.Zone.
func (r *Row) TimeIn(c *Column, zone *time.Location) (t time.Time, present bool, err error) {
	r = r.holding(c)
	if q, is := r.table.format.(*Query); is && q.Instants != nil && !q.Instants[c.index].IsZero() {
		return q.Instants[c.index], true, nil
	}
	text := r.cell(c)
	if isMissing(text) {
		return t, false, nil
	}
	s, err := parseStamp(text)
	if r.table.sheet != nil && errors.Is(err, errSerial) {
		s, err = r.table.sheet.stampOf(text)
	}
	if err != nil {
		return t, false, r.Errorf(c, "%.60q %w", text, withRemedy(err, r.spelling()))
	}
	if s.shown != "" && !c.dateOrder.agrees(s.shown, r.line) {
		return t, false, r.Errorf(c, "%.60q has the %s, but %s has the %s; write the whole column one way",
			text, s.shown, c.dateOrder.origin(r.spelling().Name(setting.DateOrder)), c.dateOrder.value)
	}
	if s.ambiguous {
		if err := c.dateOrder.settle(r, c, orderShown); err != nil {
			return t, false, err
		}
	}
	zone = cmp.Or(r.table.options.timezone, zone, time.UTC)
	if t, err = s.resolve(c.dateOrder.value, zone); err != nil {
		return t, false, r.Errorf(c, "%.60q %w", text, withRemedy(err, r.spelling()))
	}
	if s.local && zone != time.UTC {
		c.unclear.see(s.at, t, r.line)
	}
	if s.local && c.assumedZone != zone {
		c.assumedZone = zone
		r.table.assume("Times with no offset were read in the time zone %s (see %s).",
			zone, r.spelling().Name(setting.Timezone))
	}
	return t, true, nil
}

// ParseTime reads the value of a flag as Row.Time reads a cell.
func ParseTime(text string, o Options) (t time.Time, err error) {
	s, err := parseStamp(trim(text))
	if err == nil {
		t, err = s.resolve(o.dateOrder, cmp.Or(o.timezone, o.Zone, time.UTC))
	}
	if err != nil {
		return t, fmt.Errorf("%.60q %w", text, withRemedy(err, o.Spelling))
	}
	return t, nil
}

// withRemedy adds the setting that would settle a time, if there is one.
func withRemedy(err error, spelling setting.Spelling) error {
	switch {
	case errors.Is(err, errZone):
		return fmt.Errorf("%w; write an offset such as -05:00, or remove it and give %s",
			err, spelling.Name(setting.Timezone))
	case errors.Is(err, errDateOrder):
		return fmt.Errorf("%w; give %s or %s",
			err, spelling.With(setting.DateOrder, "dmy"), spelling.With(setting.DateOrder, "mdy"))
	}
	return err
}

// stamp is a time as it was written.
type stamp struct {
	// at has the day first if the date is ambiguous, and is in UTC if it is local.
	at               time.Time
	local, ambiguous bool
	// shown is the order of a date such as 31/01/2026.
	shown dateOrder
}

func orderShown(text string) dateOrder {
	s, _ := parseStamp(text) // a cell that is no time shows nothing
	return s.shown
}

func (s stamp) resolve(order dateOrder, zone *time.Location) (time.Time, error) {
	if !s.local && !s.ambiguous {
		return s.at, nil
	}
	year, month, day := s.at.Date()
	if s.ambiguous && order == "" {
		return time.Time{}, errDateOrder
	}
	if s.ambiguous && order == monthFirst {
		month, day = time.Month(day), int(month)
	}
	if !s.local {
		zone = s.at.Location()
	}
	hour, minute, second := s.at.Clock()
	return time.Date(year, month, day, hour, minute, second, s.at.Nanosecond(), zone), nil
}
