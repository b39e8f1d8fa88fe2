package event

import (
	"crypto/rand"
	"strconv"
	"sync/atomic"
)

// IDs stamps events with ids that no other process will use. They share a
// prefix, so that they compress well.
type IDs struct {
	prefix string
	last   atomic.Uint64
}

// NewIDs draws a new prefix.
func NewIDs() *IDs { return &IDs{prefix: rand.Text()[:16] + "-"} }

// Append appends the next id.
func (s *IDs) Append(dst []byte) []byte {
	return strconv.AppendUint(append(dst, s.prefix...), s.last.Add(1), 36)
}

// Next returns the next id.
func (s *IDs) Next() string { return string(s.Append(make([]byte, 0, 32))) }
