package archive

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestAnEarlierReleasesWithheldReportStaysOnlyIfItReachesFurther(t *testing.T) {
	s, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	defer s.Close()
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for key, withheldAsOf := range map[string]time.Time{"remade": noon, "later": noon.Add(time.Hour)} {
		r := report.Report{Experiment: key, Phase: 1, Date: "2026-03-01", AsOf: noon}
		require.NoError(t, store.PutJSON(t.Context(), s, folder(key), Name{Phase: 1, Date: r.Date}.stored(), r))
		r.AsOf = withheldAsOf
		require.NoError(t, store.PutJSON(t.Context(), s, withheldFolder, phaseName(key, 1), r))
	}
	require.NoError(t, DropOutdatedWithheld(t.Context(), s))
	left, err := s.Names(t.Context(), withheldFolder)
	require.NoError(t, err)
	require.Equal(t, []string{phaseName("later", 1)}, left)

	require.NoError(t, store.PutJSON(t.Context(), s, withheldFolder, phaseName("damaged", 1), "no report"))
	require.NoError(t, DropOutdatedWithheld(t.Context(), s), "a damaged report must not keep the store from opening")
	_, err = s.Get(t.Context(), withheldFolder, phaseName("damaged", 1))
	require.NoError(t, err)
}
