package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABodyBecomesTextWithNoByteOrderMark(t *testing.T) {
	long := strings.Repeat("é", 5000)
	for _, c := range []struct{ sent, text string }{
		{sent: "\uFEFF{}", text: "{}"},
		{sent: "\xff\xfe{\x00}\x00", text: "{}"},
		{sent: "1", text: "1"},
		{sent: "\uFEFF" + long, text: long},
		{sent: "not \xff UTF-8", text: "not \xff UTF-8"}, // left for a decoder to refuse
		{sent: "", text: ""},
	} {
		w := new(scratch)
		body, err := w.read(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.sent)), maxDecisionBytes)
		w.budgeted.refund()
		require.NoError(t, err)
		require.Equal(t, c.text, string(body))
	}
}

func TestReadingABodyAllocatesNothing(t *testing.T) {
	const question = `{"experiment":"e","unit":"u"}`
	sent := strings.NewReader(question)
	request := &http.Request{Body: io.NopCloser(sent)}
	w := new(scratch)
	require.Zero(t, testing.AllocsPerRun(100, func() {
		sent.Reset(question)
		w.body.Reset()
		_, err := w.read(request, maxDecisionBytes)
		w.budgeted.refund()
		require.NoError(t, err)
	}))
}
