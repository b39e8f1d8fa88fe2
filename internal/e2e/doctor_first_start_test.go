package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// faultySubjects lists what the findings that are faults are about.
func faultySubjects(found checkup.Findings) (subjects []string) {
	for _, f := range found {
		if f.Level == checkup.Fault {
			subjects = append(subjects, f.Subject)
		}
	}
	return subjects
}

func TestDoctorFindsNoFaultBeforeTheFirstStart(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	for _, storage := range []app.Storage{{Data: data}, {Data: data, Redis: "redis://" + miniredis.RunT(t).Addr()}} {
		found := app.Examine(t.Context(), storage)
		require.Empty(t, faultySubjects(found), found)
		require.Contains(t, found[0].Message, "assign serve will make it")
		require.NoDirExists(t, data)
	}
}

func TestDoctorTellsANewWarehouseFromOneWhoseStoreIsMissing(t *testing.T) {
	t.Parallel()
	dsn := testkit.NewDatabase(t)
	withoutStore := app.Storage{Data: filepath.Join(t.TempDir(), "data"), ClickHouse: dsn}
	require.Empty(t, faultySubjects(app.Examine(t.Context(), withoutStore)))

	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{ClickHouse: dsn}})
	s.Launch("e", ``)
	s.Assign("e", "u", nil)
	s.Report("e")
	require.Equal(t, []string{"identity"}, faultySubjects(app.Examine(t.Context(), withoutStore)))
}

func TestDoctorChecksWhatTheFirstStartWillNeed(t *testing.T) {
	t.Parallel()
	found := app.Examine(t.Context(), app.Storage{
		Data:       filepath.Join(t.TempDir(), "data"),
		Sources:    testkit.File(t, "sources.yaml", "sources: []"),
		ClickHouse: testkit.Unreachable(t),
	})
	require.Equal(t, []string{"sources", "clickhouse"}, faultySubjects(found))
}
