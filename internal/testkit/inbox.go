package testkit

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Inbox is a webhook that keeps the notices that it takes.
type Inbox struct {
	URL string

	mu       sync.Mutex
	refusals []int
	notices  []string
}

// NewInbox answers with the given statuses in turn, and then takes every notice.
func NewInbox(t testing.TB, refusals ...int) *Inbox {
	in := &Inbox{refusals: refusals}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in.mu.Lock()
		defer in.mu.Unlock()
		if len(in.refusals) > 0 {
			w.WriteHeader(in.refusals[0])
			in.refusals = in.refusals[1:]
			return
		}
		var message struct{ Text string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&message))
		in.notices = append(in.notices, message.Text)
	}))
	t.Cleanup(server.Close)
	in.URL = server.URL + "/secret-path"
	return in
}

// Received returns the notices so far.
func (in *Inbox) Received() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.notices
}
