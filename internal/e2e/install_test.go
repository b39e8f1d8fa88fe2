//go:build long

package e2e_test

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestSDKBuildsInAnotherModuleWithoutTheServersLibraries(t *testing.T) {
	t.Parallel()
	const module = "github.com/evenhand-ab/evenhand"
	// With the versions and their sums at hand, the build needs no network.
	_, versions, _ := strings.Cut(testkit.Read(t, filepath.Join(testkit.Root(), "go.mod")), "\n")
	dir := t.TempDir()
	for name, content := range map[string]string{
		"main.go": block(t, "docs/sdk.md", "Go", "go"),
		"go.mod":  fmt.Sprintf("module example.com/shop\n%[3]s\nrequire %[1]s v0.0.0\n\nreplace %[1]s => %[2]q\n", module, testkit.Root(), versions),
		"go.sum":  testkit.Read(t, filepath.Join(testkit.Root(), "go.sum")),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "shop", ".")
	build.Dir, build.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	info, err := buildinfo.ReadFile(filepath.Join(dir, "shop"))
	require.NoError(t, err)
	var linked []string
	for _, dependency := range info.Deps {
		linked = append(linked, dependency.Path)
		require.NotRegexp(t, "gin-gonic|clickhouse|redis|sqlite|gonum|open-feature", strings.ToLower(dependency.Path))
	}
	require.Contains(t, linked, module)
}
