package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

const firstSDKProgram = `package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/evenhand-ab/evenhand/sdk"
)

func main() {
	client, err := sdk.New(context.Background(), os.Args[1], sdk.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		panic(err)
	}
	for _, key := range os.Args[2:] {
		for unit := range 100 {
			d := client.Assign(context.Background(), key, fmt.Sprint("u", unit), sdk.Int("age", unit))
			client.Predicted(d, "r", 0.5)
			fmt.Println(d.Variant, d.Enrolled)
		}
	}
	if err := client.Close(context.Background()); err != nil {
		panic(err)
	}
}
`

// buildFirstSDK builds a program on the sources of package sdk and its imports, as git archive gave them for commit cd00708.
func buildFirstSDK(t *testing.T) string {
	dir := unpack(t, "testdata/first-sdk.tar.gz")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(firstSDKProgram), 0o600))
	shell(t, fmt.Sprintf("cp %q/go.* %q && cd %[2]q && go build -buildvcs=false -o first .", testkit.Root(), dir))
	return filepath.Join(dir, "first")
}

func TestTheFirstReleasesSDKDecidesAsTheServiceOrStaysOut(t *testing.T) {
	s, program := start(t), buildFirstSDK(t)
	const adults, three = `"eligibility":"age >= 18"`, `,"variants":[{"key":"control"},{"key":"treatment"},{"key":"b"}]`
	for _, key := range []string{"plain", "ramped", "rolled-out", "holdout"} {
		s.Launch(key, adults)
	}
	s.Launch("dropped", adults+three+`,"sticky":true`)
	s.Launch("added", adults+`,"decision":{"max_treatments":2}`)
	s.Launch("thompson", adults+`,"sticky":true,"allocation":"thompson",`+decidesOnRevenue)
	s.Launch("held", adults+`,"holdout":"holdout"`)
	s.Launch("held-rollout", adults+`,"holdout":"holdout"`)
	const byAge = adults + `,"decision":{"planned_units":80},"design":{"by":"age","kind":`
	s.Launch("cluster", byAge+`"cluster"}`)
	s.Launch("cluster-rollout", byAge+`"cluster"}`)
	s.Act("cluster-rollout", "stop", M{"variant": "treatment"})
	s.Launch("switchback", byAge+`"switchback","block":"1d"}`)
	s.Launch("interleaving", interleaved)
	today := noError[*sdk.Client](t)(sdk.New(t.Context(), s.Base))
	defer today.Close(t.Context())
	dryRun := func() (reply struct{ Warning string }) {
		s.OK(http.MethodPost, "/v1/experiments/plain/reweight", M{"weights": M{"treatment": 2}, "dry_run": true}, &reply)
		return reply
	}
	require.Empty(t, dryRun().Warning)
	for _, key := range []string{"ramped", "rolled-out", "holdout"} {
		s.Act(key, "reweight", M{"weights": M{"treatment": 3}})
	}
	s.Act("dropped", "reweight", M{"weights": M{"b": 0}})
	s.Act("added", "reweight", M{"add": []M{{"key": "b"}}})
	s.Act("rolled-out", "stop", M{"variant": "treatment"})
	s.Act("held-rollout", "stop", M{"variant": "treatment"})
	require.Equal(t, report.OK, s.Report("ramped").Check("outdated_sdks").Status)

	follows, staysOut := []string{"plain", "rolled-out", "thompson", "cluster-rollout"}, []string{"cluster", "switchback", "interleaving", "ramped", "dropped", "added", "holdout", "held", "held-rollout"}
	lines := strings.Split(shell(t, strings.Join(append(append([]string{program, s.Base}, follows...), staysOut...), " ")), "\n")
	for i, key := range append(follows, staysOut...) {
		for unit := range 100 {
			want := experiments.Decision{Variant: "control"}
			if i < len(follows) {
				s.OK(http.MethodPost, "/v1/assign", M{"experiment": key, "unit": fmt.Sprint("u", unit), "attributes": M{"age": unit}, "log": false}, &want)
			}
			require.Equal(t, fmt.Sprint(want.Variant, " ", want.Enrolled), lines[100*i+unit], key)
		}
	}
	require.Equal(t, 82, s.Report("plain").Units())
	require.Empty(t, s.Report("plain").Check("outdated_sdks").Status)
	for _, key := range staysOut[:len(staysOut)-1] {
		r := s.Report(key)
		require.Equal(t, []any{0, report.OK, report.Warn}, []any{r.Units(), r.Check("stray_events").Status, r.Check("outdated_sdks").Status}, key)
	}
	require.Contains(t, dryRun().Warning, "Upgrade every Go SDK")

	testkit.Eventually(t, func() bool {
		return today.Assign(t.Context(), "held-rollout", "u0", sdk.Int("age", 0)).Reason == experiments.Ineligible
	})
	for _, key := range staysOut {
		for unit := range 100 {
			got, want := today.Assign(t.Context(), key, fmt.Sprint("u", unit), sdk.Int("age", unit)), s.Assign(key, fmt.Sprint("u", unit), M{"age": unit})
			require.Equal(t, []any{want.Variant, want.Enrolled, want.Period}, []any{got.Variant, got.Enrolled, got.Period}, key)
		}
	}
}
