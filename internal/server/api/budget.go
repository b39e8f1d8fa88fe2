package api

import (
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"
)

const (
	// bodyBudget bounds the decompressed bodies of all requests in flight, and with
	// them what is decoded from them. It fits the largest request, with others beside it.
	bodyBudget = 48 << 20
	// freeBytes of each body are outside the budget, so single decisions go on whatever else is sent.
	freeBytes = 64 << 10
)

// bodies is one for the process, as its memory is.
var bodies = semaphore.NewWeighted(bodyBudget)

// largeDocuments takes them one at a time, since a definition can decode to a hundred times its size.
var largeDocuments = semaphore.NewWeighted(1)

var errBusy = refuse(http.StatusServiceUnavailable, "", "too many large requests are under way; try again")

// budgetedReader pays for a body as it arrives, so a sender that stalls holds only what it has sent.
type budgetedReader struct {
	source     io.Reader
	read, paid int64
}

func (r *budgetedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p[:min(len(p), freeBytes)])
	r.read += int64(n)
	if owed := r.read - freeBytes - r.paid; owed > 0 {
		if !bodies.TryAcquire(owed) {
			r.refund() // at once, or two that each need what the other holds would both fail
			return 0, errBusy
		}
		r.paid += owed
	}
	return n, err
}

func (r *budgetedReader) refund() {
	if r.paid > 0 {
		bodies.Release(r.paid)
	}
	*r = budgetedReader{}
}
