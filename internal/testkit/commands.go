package testkit

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/command/analyzer"
	"github.com/evenhand-ab/evenhand/internal/command/assign"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
)

var commands = map[string]func() *cobra.Command{"assign": assign.Command, "analyzer": analyzer.Command}

// Result is what a command printed. Its log is not among that.
type Result struct {
	Out, Err string
	Failed   bool
}

// Run runs assign or analyzer to its end, in this process.
func Run(t testing.TB, name string, args ...string) Result {
	t.Helper()
	result := RunUntil(t.Context(), name, args...)
	require.NotContains(t, result.Err, "panic:")
	return result
}

// RunUntil is Run for a command that goes on until it is interrupted, which the end of ctx does.
func RunUntil(ctx context.Context, name string, args ...string) Result {
	var out, errOut output
	root := commands[name]()
	root.SetOut(&out)
	root.SetErr(&errOut)
	err := cli.Run(ctx, root, args)
	return Result{Out: out.text.String(), Err: errOut.text.String(), Failed: err != nil}
}

// output takes writes from several goroutines, as a process's standard output does.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

// MustRun returns the standard output of a command that must succeed.
func MustRun(t testing.TB, name string, args ...string) string {
	t.Helper()
	result := Run(t, name, args...)
	require.False(t, result.Failed, result.Err)
	return result.Out
}

// Shell returns all that a script prints. It runs from the repository's top, with the commands on its path.
func Shell(t testing.TB, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "PATH="+linkCommands(t)+":"+os.Getenv("PATH"))
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	return string(printed)
}

// linkCommands returns a folder in which each command is a link to the test's own program, so that none is built.
func linkCommands(t testing.TB) (dir string) {
	require.NotEmpty(t, runDir, "the package's TestMain must call testkit.Main")
	program, err := os.Executable()
	require.NoError(t, err)
	dir = t.TempDir()
	for name := range commands {
		require.NoError(t, os.Symlink(program, filepath.Join(dir, name)))
	}
	return dir
}

// runIfCommand turns this process into a command, never to return, if it was started through one of those links.
func runIfCommand() {
	if command, ok := commands[filepath.Base(os.Args[0])]; ok {
		cli.Main(command())
	}
}

// CodeBlock returns the first code block in a language after a heading of a page, such as docs/rows.md.
func CodeBlock(t testing.TB, page, heading, language string) string {
	t.Helper()
	pattern := regexp.MustCompile("(?s)# " + regexp.QuoteMeta(heading) + "\n.*?```" + language + "\n(.*?)```")
	match := pattern.FindStringSubmatch(Read(t, filepath.Join(Root(), page)))
	require.NotNil(t, match, "%s has no %s block under %q", page, language, heading)
	return match[1]
}
