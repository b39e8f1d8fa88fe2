package compare

import (
	"cmp"
	"time"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

const (
	secondsADay = 24 * 60 * 60
	maxDays     = 3660
)

// dates holds when each row happened. Without --date it is empty, and the rows are taken to be in order.
type dates struct {
	// micros and days are by row, since 1970. A day is the date as the file gives it.
	micros      []int64
	days        []int32
	first, last int32
}

func (d *dates) add(row *table.Row, c *table.Column) error {
	at, present, err := row.Time(c)
	if err != nil {
		return err
	}
	if !present {
		return row.Errorf(c, "has no date; fill it in, or leave out --date")
	}
	year, month, date := at.Date()
	day := int32(time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix() / secondsADay)
	if d.days == nil {
		d.first, d.last = day, day
	}
	if d.first, d.last = min(d.first, day), max(d.last, day); d.last-d.first > maxDays {
		return row.Errorf(c, "%s is over %d days from an earlier row's date; is this the right column for --date?", at.Format(time.DateOnly), maxDays)
	}
	d.micros, d.days = append(d.micros, at.UnixMicro()), append(d.days, day)
	return nil
}

func (d *dates) firstDay() time.Time {
	if d.days == nil {
		return time.Time{}
	}
	return time.Unix(int64(d.first)*secondsADay, 0).UTC()
}

// day counts from firstDay.
func (d *dates) day(row int32) int {
	if d.days == nil {
		return 0
	}
	return int(d.days[row] - d.first)
}

// compare orders two rows by time, and then by their place in the file.
func (d *dates) compare(a, b int32) int {
	if d.days != nil && d.micros[a] != d.micros[b] {
		return cmp.Compare(d.micros[a], d.micros[b])
	}
	return cmp.Compare(a, b)
}
