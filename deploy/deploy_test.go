//go:build long

// Package deploy_test holds the deployment files and their manual to the product, with none of the tools that run them.
package deploy_test

import (
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

const manual = "../docs/operations.md"

func TestMain(m *testing.M) { testkit.Main(m) }

// all returns every match of a pattern's last group, and fails if there is none, so that no check passes empty.
func all(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[len(match)-1])
	}
	require.NotEmpty(t, found, "nothing matches %s", pattern)
	return found
}

// flags returns the flags in the help of a command, such as "assign serve".
func flags(t *testing.T, command string) []string {
	words := strings.Fields(command)
	help := testkit.MustRun(t, words[0], words[1], "--help")
	require.Contains(t, help, "Usage:\n  "+command+" ")
	return all(t, `(?m)^ +(?:-\w, )?(--[a-z-]+)`, help)
}

func flagOf(variable string) string {
	return "--" + strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(variable, "EVENHAND_")), "_", "-")
}

func TestCommandsFlagsAndVariablesExist(t *testing.T) {
	t.Parallel()
	var text string
	for _, file := range []string{"Dockerfile", "compose.yaml", "evenhand.service", "alerts.yaml", manual} {
		text += testkit.Read(t, file)
	}
	for _, line := range all(t, "(?m)(?:^|`|/|evenhand )((?:assign|analyzer) [a-z][^`\n]*)", text) {
		known := flags(t, strings.Join(strings.Fields(line)[:2], " "))
		require.Subset(t, known, regexp.MustCompile(`--[a-z-]+`).FindAllString(line, -1), line)
	}
	known := append(flags(t, "assign serve"), "--version")
	for _, variable := range all(t, `EVENHAND_[A-Z_]+`, text) {
		require.Contains(t, known, flagOf(variable), variable)
	}
	require.Subset(t, known, all(t, "`(--[a-z-]+)", text))
	require.Subset(t, known, all(t, `--[a-z-]+`, testkit.Read(t, "alerts.yaml")))
}

func TestCompose(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct {
			Command, Volumes []string
			Environment      map[string]string
		}
		Volumes map[string]any
	}
	text := testkit.Read(t, "compose.yaml")
	require.NoError(t, yaml.Unmarshal([]byte(text), &compose))

	for _, name := range []string{"node-1", "node-2", "analyzer"} {
		service := compose.Services[name]
		known := flags(t, strings.Join(service.Command, " "))
		require.Contains(t, service.Environment, "EVENHAND_REDIS", name)
		require.Contains(t, service.Environment, "EVENHAND_CLICKHOUSE", name)
		for variable := range service.Environment {
			require.Contains(t, known, flagOf(variable), name)
		}
	}
	data := all(t, `EVENHAND_DATA=(\S+)`, testkit.Read(t, "Dockerfile"))[0]
	for _, node := range []string{"node-1", "node-2"} {
		require.Equal(t, []string{node + ":" + data}, compose.Services[node].Volumes)
		require.Contains(t, compose.Volumes, node)
	}
	require.Contains(t, strings.Join(compose.Services["redis"].Command, " "), "--appendonly yes --appendfsync always")
	for _, secret := range all(t, `\$\{.*?\}`, text) {
		require.True(t, strings.HasSuffix(secret, ":?}"), "%s must be required, with no default", secret)
	}
}

func TestMetricsExist(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{
		Storage: app.Storage{
			Data:    t.TempDir(),
			Sources: testkit.File(t, "sources.yaml", "sources: [{name: s, kind: files, type: alias, path: a.csv}]"),
		},
	})
	get := func(path string) string {
		response, err := http.Get(s.URL + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode, path)
		return string(body)
	}
	// The compose file's probe also gives the request histogram its first series.
	get(all(t, `http://127.0.0.1:8080(/\w+)`, testkit.Read(t, "compose.yaml"))[0])
	page := get("/metrics")

	var rules struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(testkit.Read(t, "alerts.yaml")), &rules))
	series := append(all(t, `(?m)^\w+`, page), "up") // Prometheus makes up itself
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			require.Subset(t, series, all(t, `\bup\b|\w+_\w+`, rule.Expr), rule.Alert)
		}
	}
	require.ElementsMatch(t, all(t, `# TYPE (evenhand_\w+)`, page), all(t, "(?m)^\\| `(evenhand_\\w+)", testkit.Read(t, manual)))
}

// The linker ignores -X for a variable that does not exist.
func TestVersionIsLinked(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"release", "Dockerfile"} {
		variable := all(t, `-X github.com/evenhand-ab/evenhand/internal/command/cli\.(\w+)=`, testkit.Read(t, file))[0]
		require.Contains(t, testkit.Read(t, "../internal/command/cli/version.go"), "\nvar "+variable+" string\n")
	}
	for _, command := range []string{"assign", "analyzer"} {
		require.Regexp(t, "^"+command+` version \S+\n$`, testkit.MustRun(t, command, "--version"))
	}
}

func TestImageBuildGetsEveryPackage(t *testing.T) {
	t.Parallel()
	kept := all(t, `(?m)^!(\S+)`, testkit.Read(t, "Dockerfile.dockerignore"))
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "../cmd/...")
	packages, err := list.CombinedOutput()
	require.NoError(t, err, "%s", packages)
	require.Subset(t, kept, all(t, `(?m)^github.com/evenhand-ab/evenhand/(\w+)`, string(packages)))
}
