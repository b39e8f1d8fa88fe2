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
	script += commandsOn(t, page)
	output := shell(t, strings.ReplaceAll(script, "localhost:8080", testkit.FreeAddress(t))+"wait\n")

	require.Contains(t, output, block(t, page, "Read the verdict", "text"))
	require.NotContains(t, output, "WARN")
	require.Regexp(t, `"variant":"treatment".*"reason":"rollout"`, output)
}

func TestThePageOnPromptsEndsInTheVerdictThatItShows(t *testing.T) {
	t.Parallel()
	const page = "docs/llm.md"
	s, dir := start(t), t.TempDir()
	analyzer := fmt.Sprintf("analyzer() { command analyzer \"$@\" %s; }\n", strings.Join(s.Command(), " "))
	script := strings.ReplaceAll(commandsOn(t, page), "http://localhost:8080", s.URL)
	output := shell(t, fmt.Sprintf("cd %q\n", dir)+analyzer+script)
	for line := range strings.Lines(block(t, page, "Read the verdict", "text")) {
		require.Contains(t, output, line)
	}
	require.Equal(t, 1+2*18_000+1786, strings.Count(testkit.Read(t, filepath.Join(dir, "outcomes.csv")), "\n"))
}

// commandsOn joins a page's blocks of shell.
func commandsOn(t *testing.T, page string) (script string) {
	text := testkit.Read(t, filepath.Join(testkit.Root(), page))
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
		script += match[1]
	}
	return script
}
