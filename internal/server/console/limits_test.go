package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// startWithoutEvents starts a service whose ClickHouse is away.
func startWithoutEvents(t *testing.T) *testkit.Service {
	storage := app.Storage{ClickHouse: testkit.Unreachable(t)}
	return testkit.Start(t, app.ServiceConfig{Storage: storage})
}

func TestOversizedYAMLIsRefusedInEachForm(t *testing.T) {
	s := startWithoutEvents(t)
	aliases := "a0: &a0 x\n"
	for level := 1; level < 10; level++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d,", level-1), 9))
	}
	for text, says := range map[string]string{
		aliases: "over the limit of 16 MiB or 600,000 values",
		strings.Repeat("[", 30_000) + strings.Repeat("]", 30_000): "deeper than the limit of 100",
	} {
		for _, path := range []string{"/new", "/library"} {
			page := visit(s, path, values("yaml", text))
			require.Equal(t, http.StatusBadRequest, page.StatusCode)
			require.Contains(t, page.Text, says)
		}
	}
}

func TestAnotherSiteCanOnlyLinkToWhatIsStored(t *testing.T) {
	s := startWithoutEvents(t)
	s.Launch("e", ``)
	status := func(path, site, destination string) int {
		headers := []string{"Sec-Fetch-Site", site, "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", destination}
		return visit(s, path, nil, headers...).StatusCode
	}
	const export = "/v1/experiments/e/export?rows=units"
	for _, path := range []string{export, "/v1/snapshot", "/experiments/e/events"} {
		require.Equal(t, http.StatusForbidden, status(path, "cross-site", "iframe"), path)
		require.Equal(t, http.StatusForbidden, status(path, "cross-site", "document"), path)
		require.Equal(t, http.StatusForbidden, status(path, "same-site", "document"), path)
	}
	for _, path := range []string{"/experiments/e", "/v1/experiments/e"} {
		require.Equal(t, http.StatusOK, status(path, "cross-site", "document"), path)
		for _, unseen := range []string{"iframe", "frame", "object", "embed"} {
			require.Equal(t, http.StatusForbidden, status(path, "cross-site", unseen), path)
		}
	}
	require.Equal(t, http.StatusOK, status("/v1/snapshot", "none", "document"), "typed into the address bar")
}
