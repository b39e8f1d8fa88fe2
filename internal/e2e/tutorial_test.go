//go:build long

package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// The tutorial's traffic is seeded and dated from a midnight, so its figures are the same on any day.
func TestTutorialEndsInTheVerdictThatItShows(t *testing.T) {
	t.Parallel()
	const page = "docs/tutorial.md"
	// The trap stops the service if a step fails before the tutorial does so itself.
	script := fmt.Sprintf("cd %q; trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n", t.TempDir())
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(testkit.Read(t, filepath.Join(testkit.Root(), page)), -1) {
		script += match[1]
	}
	output := shell(t, strings.ReplaceAll(script, "localhost:8080", testkit.FreeAddress(t))+"wait\n")

	require.Contains(t, output, block(t, page, "Read the verdict", "text"))
	require.NotContains(t, output, "WARN")
	require.Regexp(t, `"variant":"treatment".*"reason":"rollout"`, output)
}
