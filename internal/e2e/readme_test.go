//go:build long

package e2e_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestTheWalkThroughAndTheGoExample(t *testing.T) {
	t.Parallel()
	s := start(t)
	walkThrough := block(t, "docs/http.md", "Run an experiment with curl", "sh")
	output := shell(t, strings.ReplaceAll(walkThrough, "http://localhost:8080", s.URL))
	require.NotContains(t, output, `"error"`)
	require.Contains(t, output, `"variant":"treatment"`)
	require.Regexp(t, `Units: 0 in control, 1 in treatment`, output)

	program := strings.ReplaceAll(block(t, "docs/sdk.md", "Go", "go"), "http://localhost:8080", s.URL)
	require.Equal(t, "control assigned\n", shell(t, "go run "+testkit.File(t, "main.go", program)))
	r := s.Report("fraud-v2")
	require.Equal(t, []int{1, 1}, []int{r.Variants[0].Labelled, r.Variants[1].Labelled})
}

func TestDemoShowsEachDesignAndRunsAgain(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	for _, want := range [][3]string{
		{"", "demo-fraud,", "ship"}, {"cluster", "demo-pricing,", "ship"}, {"switchback", "demo-dispatch,", "ship"},
		{"interleaving", "demo-search,", "prefer"}, {"interleaving", "demo-search-2,", "prefer"},
		{"shadow", "demo-fraud-2,", "prefer"}, {"watch", "demo-fraud-3, phase 3", "degraded"},
	} {
		args := []string{"demo", "--exit", "--data", data, "--listen", "127.0.0.1:0"}
		if want[0] != "" {
			args = append(args, "--design", want[0])
		}
		result := testkit.Run(t, "assign", args...)
		require.False(t, result.Failed, result.Err)
		require.Contains(t, result.Err, "simulated")
		require.Contains(t, result.Out, want[1])
		require.Regexp(t, "Verdict: "+want[2]+"( treatment|.*\n  auc has degraded)", result.Out)
		require.NotContains(t, result.Out, "WARN")
		require.LessOrEqual(t, strings.Count(result.Out, "\n"), 40, result.Out)
		for line := range strings.Lines(result.Out) {
			require.LessOrEqual(t, utf8.RuneCountInString(line), 101, line)
		}
	}
	reporter := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Reporter
	dates := noError[[]archive.Name](t)(reporter.Archive.Names(t.Context(), "demo-fraud", 2))
	require.GreaterOrEqual(t, len(dates), 14) // 15 if midnight has passed since
	require.Len(t,
		noError[*report.Report](t)(reporter.Archive.Stored(t.Context(), "demo-fraud", dates[13])).Daily.Days, 14)
}

func TestDocumentedOfflineTuning(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `Best: (0\.00|0,|[\d.]+e-)`,
		shell(t, "cd "+t.TempDir()+"\n"+block(t, "docs/tuning.md", "Offline", "sh")))
}

func TestDocumentedExamplesOfJudging(t *testing.T) {
	t.Parallel()
	for _, heading := range []string{"A fraud model", "A language model and its judge"} {
		output := shell(t, fmt.Sprintf("cd %q\n", t.TempDir())+block(t, "docs/judging.md", heading, "sh"))
		spaces := regexp.MustCompile(`\s+`)
		for line := range strings.Lines(block(t, "docs/judging.md", heading, "text")) {
			require.Contains(t, spaces.ReplaceAllString(output, " "),
				strings.TrimSpace(spaces.ReplaceAllString(line, " ")))
		}
	}
}
