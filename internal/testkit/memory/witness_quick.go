//go:build !long

package memory

import (
	"testing"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// witness is absent from the quick tests, which so need neither link nor start a service. See witness_long.go.
type witness struct{}

func newWitness(testing.TB) witness                 { return witness{} }
func (witness) call(time.Time, string, string, any) {}
func (witness) confirm(time.Time, *report.Report)   {}
