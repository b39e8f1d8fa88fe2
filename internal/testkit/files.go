package testkit

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// File writes a file in a new folder and returns its path.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// Expected returns a look-up of the numbers in a JSON file, by the path to them.
func Expected(t testing.TB, file string) func(path ...string) float64 {
	t.Helper()
	var document any
	require.NoError(t, json.Unmarshal([]byte(Read(t, file)), &document))
	return func(path ...string) float64 {
		t.Helper()
		value := document
		for _, step := range path {
			require.Contains(t, value, step)
			value = value.(M)[step]
		}
		return value.(float64)
	}
}

// Unpack returns a new folder with the contents of a .tar.gz file.
func Unpack(t testing.TB, archive string) (dir string) {
	dir = t.TempDir()
	output, err := exec.Command("tar", "-xzf", archive, "-C", dir).CombinedOutput()
	require.NoError(t, err, string(output))
	return dir
}
