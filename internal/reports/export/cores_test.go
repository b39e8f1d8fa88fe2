package export_test

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/export"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// inParts hands on the units of a small scan as those of a large one come: in several parts at once.
type inParts struct {
	export.Source
	parts int
}

func (s inParts) Scan(ctx context.Context, q scan.Query, read func(int, iter.Seq[scan.Unit])) (scan.Ownership, error) {
	var readers sync.WaitGroup
	failures := make([]error, s.parts)
	for part := range s.parts {
		readers.Go(func() {
			_, failures[part] = s.Source.Scan(ctx, q, func(_ int, units iter.Seq[scan.Unit]) {
				read(part, func(yield func(scan.Unit) bool) {
					for unit := range units {
						if int(unit.Hash%uint64(s.parts)) == part && !yield(unit) {
							return
						}
					}
				})
			})
		})
	}
	readers.Wait()
	return scan.Ownership{}, errors.Join(failures...)
}

func TestSeveralCoresWriteTheRowsOfOne(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", scene.EveryKind, scene.Start)
	s.Send(scene.Shoppers("e", 1500)...)
	phase, err := plan.NewPhase(*s.Reporter.Catalog.View().Find("e"), 1, s.Report("e", asOf).AsOf)
	require.NoError(t, err)
	exported := func(format string, parts int) []string {
		var out bytes.Buffer
		require.NoError(t, s.Reporter.Ledger.Read(t.Context(), func(events *ledger.Snapshot) error {
			request := export.Request{Rows: export.Predictions, Format: format}
			return export.Write(t.Context(), &out, phase, inParts{events, parts}, request)
		}))
		path := filepath.Join(t.TempDir(), "rows")
		require.NoError(t, os.WriteFile(path, out.Bytes(), 0o600))
		return slices.Sorted(slices.Values(cellsOf(t, path)))
	}
	want := exported(export.CSV, 1)
	require.Greater(t, len(want), 2000, "each part must fill a batch")
	require.Equal(t, want, exported(export.CSV, 3))
	require.Equal(t, want, exported(export.Parquet, 3))
}
