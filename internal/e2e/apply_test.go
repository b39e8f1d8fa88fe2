package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestApplyKeepsWhatWasChangedInTheService(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	file := func(more string) string {
		return testkit.File(t, "e.yaml", "key: e\ndecision: {max_treatments: 2}\n"+more)
	}
	const even = "variants: [{key: a}, {key: b}]\n"
	apply := func(more string, flags ...string) testkit.Result {
		return testkit.Run(t, "assign", append([]string{"apply", file(more), "--url", s.Base}, flags...)...)
	}
	present := func() *experiments.Experiment { return s.Catalog.View().Find("e") }
	ramp := func(percent string) {
		s.Do("POST", "/experiments/e/ramp", fmt.Sprintf("version=%d&traffic=%s", present().Version, percent), "Content-Type", "application/x-www-form-urlencoded")
	}

	// As the first release's apply left it, with no record.
	s.Launch("e", `"variants":[{"key":"a"},{"key":"b"}],"traffic":0.1,"decision":{"max_treatments":2}`)
	s.Put("e", `"variants":[{"key":"a"},{"key":"b"}],"traffic":0.3,"decision":{"max_treatments":2}`)
	require.Equal(t, "e: unchanged (version 3, running)\n  Kept traffic, which was changed in the service to 0.3; the file still has 0.1.\n", apply(even+"traffic: 0.1").Out)
	ramp("50")
	require.Contains(t, apply(even+"traffic: 0.1\nowner: risk").Out, "e: updated (version 5")
	require.Equal(t, []any{0.5, "risk"}, []any{*present().Traffic, present().Owner})

	refused := apply(even + "traffic: 0.8")
	require.True(t, refused.Failed)
	require.Contains(t, refused.Err, "traffic is now 0.8 in the file and 0.5 in the service")
	require.Contains(t, apply(even+"traffic: 0.8", "--force", "--dry-run").Out, "Forced traffic to 0.8")
	require.True(t, apply(even+"traffic: 0.8").Failed, "a dry run records nothing")
	apply(even+"traffic: 0.8", "--force")
	require.Equal(t, []any{0.8, ""}, []any{*present().Traffic, present().Owner})

	const three = "variants: [{key: a, weight: 2}, {key: b}, {key: c, payload: 1}]\noverrides: {qa: c}\ntraffic: 0.8\n"
	require.Contains(t, apply(three, "--dry-run").Out,
		"Reweight to a 50.0%, b 25.0%, c 25.0%. About 25.0% of enrolled units change variant, and leave the report")
	require.Empty(t, apply(three).Err)
	require.Equal(t, []any{1, map[string]float64{"a": 2, "b": 1, "c": 1}}, []any{present().Phase, present().Weights()})
	require.Equal(t, "e: unchanged (version 8, running)\n", apply(three).Out)

	for _, state := range []string{"status: paused", "status: running", "status: stopped\nwinner: b", "status: stopped\nwinner: c", "status: archived"} {
		out := apply(three + state).Out
		require.Regexp(t, "e: unchanged .*\n  The (status|winner) was not changed", out)
		_, command, _ := strings.Cut(out, "To change it: ")
		require.NoError(t, exec.CommandContext(t.Context(), "sh", "-c", command).Run())
		require.NotContains(t, apply(three+state).Out, "not changed", command)
	}
}

func TestValidateNeedsNoServiceAndNamesEveryFault(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(content), 0o600))
	}
	const two = "variants: [{key: a}, {key: b}]\n"
	write("library", "library: [{name: revenue, kind: sum, outcome: o}]")
	write("a", two+"key: a\nmetrics: [{use: revenue}, {use: elsewhere}]\nholdout: h\nlayer: {name: l, to: 0.6}\ndecision: {primary: elsewhere}")
	write("b", two+"key: b\neligibility: country == US\nlayer: {name: l, from: 0.5, to: 1}")
	out := testkit.MustRun(t, "assign", "validate", dir, filepath.Join(dir, "a.yaml"))
	for _, says := range []string{"metric revenue: valid", "a: valid", "elsewhere is in no library here", "the holdout h", "overlaps b in layer l", `write "US"`} {
		require.Contains(t, out, says)
	}
	write("c", two+"key: c\ntraffic: 2")
	write("d", two+"key: d\nshare: 1")
	write("h", two+"key: h\nsticky: true")
	result := testkit.Run(t, "assign", "validate", dir)
	require.True(t, result.Failed)
	for _, says := range []string{"c.yaml: traffic:", "d.yaml: share: is not a known field", "a.yaml: holdout: h cannot be a holdout"} {
		require.Contains(t, result.Err, says)
	}
}

func TestApplyMergesAMetricOfTheLibrary(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	apply := func(more string) testkit.Result {
		return testkit.Run(t, "assign", "apply", testkit.File(t, "m.yaml", "library: [{name: m, kind: sum, outcome: p"+more+"}]"), "--url", s.Base)
	}
	apply("")
	s.OK("PUT", "/v1/metrics/m", `{"kind":"sum","outcome":"p","cap":0.99}`, nil)
	require.Equal(t, "metric m: unchanged (version 2)\n  Kept cap, which was changed in the service to 0.99; the file still has not set.\n", apply("").Out)
	require.Contains(t, apply(", cap: 0.9").Err, "cap is now 0.9 in the file and 0.99 in the service")
	require.Contains(t, apply(", window: 7d").Out, "updated (version 3)")
	require.Regexp(t, `"window":"7d","cap":0.99`, s.Do("GET", "/v1/metrics", nil).Body)
}
