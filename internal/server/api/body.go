package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/gin-gonic/gin"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
)

const (
	maxDecisionBytes   = 1 << 20
	maxDefinitionBytes = 16 << 20
	// Buffers of larger requests are left to the garbage collector.
	maxPooledBytes = 4 << 20
)

// scratch is the memory that one request reuses from an earlier one.
type scratch struct {
	body      bytes.Buffer
	limited   io.LimitedReader
	budgeted  budgetedReader
	reply     []byte
	attrs     []eligibility.Attribute
	questions []question
	batch     ingest.Batch
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrow() *scratch { return scratches.Get().(*scratch) }

func (w *scratch) release() {
	w.budgeted.refund()
	if w.body.Cap() <= maxPooledBytes && cap(w.reply) <= maxPooledBytes && cap(w.questions) <= 1000 {
		w.body.Reset()
		w.batch.Reset()
		w.reply, w.attrs, w.limited.R = w.reply[:0], w.attrs[:0], nil
		scratches.Put(w)
	}
}

// read is readBytes for a body that is text.
func (w *scratch) read(r *http.Request, limit int64) ([]byte, error) {
	body, err := w.readBytes(r, limit)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(body, []byte{0x1f, 0x8b}):
		return nil, refuse(http.StatusBadRequest, "", "the body is gzip; send it with Content-Encoding: gzip")
	}
	return asText(body)
}

// readBytes returns the request's body, decompressed, reading no further than the limit.
// It counts against the budget until release.
func (w *scratch) readBytes(r *http.Request, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return refuse(http.StatusRequestEntityTooLarge, "", "the body is larger than the limit of %s", humanize.IBytes(uint64(limit)))
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	w.limited = io.LimitedReader{R: r.Body, N: limit + 1}
	var err error
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
		w.body.Grow(int(min(max(r.ContentLength, 0), maxDecisionBytes)) + bytes.MinRead)
	case "gzip":
		w.limited.R, err = gzip.NewReader(io.LimitReader(r.Body, limit))
	default:
		return nil, refuse(http.StatusUnsupportedMediaType, "", "Content-Encoding %.40q is not supported; use gzip", encoding)
	}
	if err == nil {
		w.budgeted.source = &w.limited
		_, err = w.body.ReadFrom(&w.budgeted)
	}
	switch {
	case errors.Is(err, errBusy):
		w.body = bytes.Buffer{}
		_, _ = io.CopyN(io.Discard, r.Body, limit) // a client that is still sending would see a reset, not the answer
		return nil, err
	case errors.Is(err, gzip.ErrHeader):
		return nil, refuse(http.StatusBadRequest, "", "the body is not gzip, though Content-Encoding says so")
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "", "cannot read the body: %v", err)
	case w.limited.N == 0:
		return nil, tooLarge()
	}
	return w.body.Bytes(), nil
}

// asText is the one place where the bytes of a request become text: UTF-8, with no byte order mark.
func asText(body []byte) ([]byte, error) {
	if len(body) == 0 || body[0] < utf8.RuneSelf {
		return body, nil // decoding would only copy it, and a decision allocates nothing
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "", "cannot read the body: %v", err)
	}
	return text, nil
}

// withDocument reads the body of a route that is not hot, and holds its share of the budget during use. An empty body is an empty object.
func withDocument(c *gin.Context, use func(body []byte) error) error {
	w := new(scratch)
	defer w.budgeted.refund()
	body, err := w.read(c.Request, maxDefinitionBytes)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	}
	if len(body) > freeBytes {
		if err := largeDocuments.Acquire(c.Request.Context(), 1); err != nil {
			return err
		}
		defer largeDocuments.Release(1)
	}
	return use(body)
}
