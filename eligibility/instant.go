package eligibility

import (
	"cmp"
	"time"
)

const dateLength = len(time.DateOnly)

// instant is a point in time, as seconds and nanoseconds since 1970.
type instant struct{ seconds, nanos int64 }

func (a instant) compare(b instant) int {
	return cmp.Or(cmp.Compare(a.seconds, b.seconds), cmp.Compare(a.nanos, b.nanos))
}

// mayBeInstant rules out nearly all other text without a call.
func mayBeInstant(text string) bool {
	return len(text) >= dateLength && text[4] == '-' && text[7] == '-'
}

// compareInstants orders two texts if both are times or dates.
func compareInstants(a, b string) (order int, ok bool) {
	x, aIsInstant := parseInstant(a)
	y, bIsInstant := parseInstant(b)
	return x.compare(y), aIsInstant && bIsInstant
}

// parseInstant reads an RFC 3339 time, or a bare date as the start of its UTC
// day. time.Parse would allocate, for an offset and for every text that is no time.
func parseInstant(text string) (at instant, ok bool) {
	if !mayBeInstant(text) {
		return at, false
	}
	year, month, day := digitsUpTo(text[:4], 9999), digitsUpTo(text[5:7], 12), digitsUpTo(text[8:10], 31)
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 0 || month < 1 || midnight.Day() != day {
		return at, false
	}
	if len(text) > dateLength {
		if at, ok = parseClock(text[dateLength:]); !ok {
			return at, false
		}
	}
	at.seconds += midnight.Unix()
	return at, true
}

// parseClock reads text such as "T20:00:00.5-05:00" as the time since midnight UTC.
func parseClock(text string) (at instant, ok bool) {
	if len(text) < len("T15:04:05Z") || text[0] != 'T' && text[0] != 't' && text[0] != ' ' || text[6] != ':' {
		return at, false
	}
	clock, second, rest := hoursAndMinutes(text[1:6]), digitsUpTo(text[7:9], 60), text[9:]
	if rest[0] == '.' {
		var fraction string
		if fraction, rest = cutDigits(rest[1:]); fraction == "" {
			return at, false
		}
		for place := range 9 {
			if at.nanos *= 10; place < len(fraction) {
				at.nanos += int64(fraction[place] - '0')
			}
		}
	}
	offset := 0
	if rest != "Z" && rest != "z" {
		unsigned, west := cutSign(rest)
		if offset = hoursAndMinutes(unsigned); offset < 0 || unsigned == rest {
			return at, false
		}
		if west {
			offset = -offset
		}
	}
	at.seconds = int64(clock + second - offset)
	return at, clock >= 0 && second >= 0
}

// hoursAndMinutes reads "15:04" as seconds. It is negative for any other text.
func hoursAndMinutes(text string) int {
	if len(text) != len("15:04") || text[2] != ':' {
		return -1
	}
	hours, minutes := digitsUpTo(text[:2], 23), digitsUpTo(text[3:], 59)
	if hours < 0 || minutes < 0 {
		return -1
	}
	return 3600*hours + 60*minutes
}

// digitsUpTo reads a few digits. It is negative for any other text, and for a number over most.
func digitsUpTo(text string, most int) int {
	digits, rest := cutDigits(text)
	n, _ := parseInt(digits, false)
	if rest != "" || int(n) > most {
		return -1
	}
	return int(n)
}
