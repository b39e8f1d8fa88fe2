package segment

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

var now = time.Date(2026, 3, 15, 0, 0, 0, 0, time.UTC)

// decode writes the events as an application would send them.
func decode(t testing.TB, messages string) (lines []string, tally Tally) {
	tally, err := Decode([]byte(`{"sentAt":"x","batch":[`+messages+`]}`), now, func(e *event.Event) {
		e.ID = "-"
		lines = append(lines, strings.NewReplacer(`"id":"-",`, "", `"`, "", "\n", "").Replace(string(e.AppendJSON(nil, nil))))
	})
	require.NoError(t, err)
	return lines, tally
}

// The expected events follow docs/sources.md.
func TestMessagesBecomeEvents(t *testing.T) {
	const link = "{type:alias,unit:u,alias:a}"
	for message, want := range map[string][]string{
		`{"type":"track","event":"e","userId":9007199254740993,"anonymousId":null}`:                                        {"{type:outcome,name:e,unit:9007199254740993,value:1}"},
		`{"type":"track","event":"e","userId":"u","anonymousId":"a"}`:                                                      {"{type:outcome,name:e,unit:u,value:1}", link},
		`{"type":"track","event":"e","properties":{"request":7,"value": false}}`:                                           {"{type:outcome,name:e,request:7,value:0,attributes:{value:false}}"},
		`{"type":"track","event":"e","userId":"u","properties":{"value":null,"total":9,"revenue":"-2.5","a":[1],"b":{}}}`:  {"{type:outcome,name:e,unit:u,value:-2.5,attributes:{revenue:-2.5,total:9}}"},
		`{"type":"track","event":"e","userId":"u","originalTimestamp":"2026-03-01T01:00:00+01:00"}`:                        {"{type:outcome,name:e,unit:u,time:2026-03-01T00:00:00Z,value:1}"},
		`{"type":"identify","userId":"u","anonymousId":"a","traits":{"n":1},"context":{"traits":{"n":2,"m":"x"}}}`:         {"{type:profile,unit:u,attributes:{m:x,n:1}}", "{type:profile,unit:a,attributes:{m:x,n:1}}", link},
		`{"type":"alias","userId":"u","previousId":"a","anonymousId":"b"}, {"type":"alias","userId":"u","previousId":"a"}`: {link},
		`{"type":"identify","userId":"u","anonymousId":"u"}, {"type":"page","userId":"u","anonymousId":"a"}`:               nil,
	} {
		got, tally := decode(t, message)
		require.Equal(t, want, got)
		require.Zero(t, tally.Skipped)
	}
}

func TestPropertiesPastTheLimitsDoNotLoseTheEvent(t *testing.T) {
	properties := `"a":"` + strings.Repeat("x", 2000) + `"`
	for i := range 2000 {
		properties += fmt.Sprintf(`,"p%04d":1`, i)
	}
	got, _ := decode(t, `{"type":"track","event":"e","userId":"u","properties":{`+properties+`,"value":3}}`)
	require.Regexp(t, `value:3,attributes:{p0000:1,.*p0049:1}}$`, got[0])
}

func TestBadMessagesAreSkipped(t *testing.T) {
	const track = `{"type":"track","event":"e",`
	for message, field := range map[string]string{
		track + `"userId":1.5}`: "userId", track + `"userId":""}`: "userId", track + `"userId":"u","timestamp":"today"}`: "timestamp", track + `"userId":"u","timestamp":"2027-01-01T00:00:00Z"}`: "timestamp",
		track + `"userId":"u","properties":{"value":"NaN"}}`: "value", `{"type":"track","userId":"u"}`: "event", `{"type":"identify"}`: "userId", `[]`: "type",
	} {
		got, tally := decode(t, message)
		require.Contains(t, tally.FirstError, "message 0: "+field+": ")
		require.Equal(t, strings.HasPrefix(message, track), len(got) == 1 && strings.Contains(got[0], "type:loss"), got)
	}
	for _, body := range []string{``, `[]`, `{}`, `{"batch":{}}`, `{"batch":[{]}`, `{"batch":[]} x`} {
		_, err := Decode([]byte(body), now, nil)
		require.Error(t, err, body)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"batch":[{"type":"track","event":"e","userId":"u","anonymousId":1,"properties":{"value":"2","a":"\u00e9"}},{"type":"identify","userId":"u","traits":{"a":1e999}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		_, _ = Decode([]byte(body), now, func(e *event.Event) { require.NoError(t, e.Validate(now)) })
	})
}
