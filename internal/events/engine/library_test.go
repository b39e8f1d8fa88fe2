package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

var quiet = slog.New(slog.DiscardHandler)

// putNPM makes script the npm on PATH, and returns its path.
func putNPM(t *testing.T, script string) string {
	t.Helper()
	npm := filepath.Join(t.TempDir(), "npm")
	require.NoError(t, os.WriteFile(npm, []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", filepath.Dir(npm)+string(os.PathListSeparator)+os.Getenv("PATH"))
	return npm
}

// serveRelease stands in for npm, and returns the file that lists its calls.
func serveRelease(t *testing.T) (r release, calls string) {
	t.Helper()
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	require.NoError(t, archive.AddFS(fstest.MapFS{
		"package/index.js":   {Data: []byte("other")},
		"package/libchdb.so": {Data: []byte("library")},
	}))
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())

	npm := putNPM(t, `echo "$1 $2" >> "$0.calls"; cp "$0.tgz" chdb-lib-test-`+libraryVersion+`.tgz`)
	require.NoError(t, os.WriteFile(npm+".tgz", tarball.Bytes(), fileMode))
	sum := sha512.Sum512(tarball.Bytes())
	return release{platform: "test", digest: "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}, npm + ".calls"
}

func requireContent(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func TestConcurrentInstallsFetchOnce(t *testing.T) {
	r, calls := serveRelease(t)
	dir := t.TempDir()
	var together errgroup.Group
	for range 4 {
		together.Go(func() error {
			_, err := r.install(t.Context(), quiet, dir)
			return err
		})
	}
	require.NoError(t, together.Wait())
	requireContent(t, filepath.Join(dir, libraryName), "library")
	requireContent(t, calls, "pack @chdb/lib-test@"+libraryVersion+"\n")
	require.NoDirExists(t, filepath.Join(dir, "download"))
}

func TestDigestMismatchInstallsNothing(t *testing.T) {
	r, _ := serveRelease(t)
	r.digest = releases["linux/amd64"].digest
	dir := t.TempDir()
	_, err := r.install(t.Context(), quiet, dir)
	require.ErrorContains(t, err, "digest mismatch")
	require.NoFileExists(t, filepath.Join(dir, libraryName))
}

func TestUnpinnedReleaseIsInstalledWithAWarning(t *testing.T) {
	r, _ := serveRelease(t)
	r.digest = ""
	var logged bytes.Buffer
	path, err := r.install(t.Context(), slog.New(slog.NewTextHandler(&logged, nil)), t.TempDir())
	require.NoError(t, err)
	requireContent(t, path, "library")
	require.Contains(t, logged.String(), "no digest is pinned")
}

func TestFailedFetchQuotesNPM(t *testing.T) {
	putNPM(t, "echo no network >&2; exit 1")
	_, err := release{platform: "test"}.install(t.Context(), quiet, t.TempDir())
	require.ErrorContains(t, err, "no network")
}

func TestWithoutNPMTheErrorNamesTheOtherWays(t *testing.T) {
	t.Setenv(libraryEnv, "")
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	_, err := Library(t.Context(), quiet)
	for _, want := range []string{"npm", "CHDB_LIB_PATH", "--clickhouse"} {
		require.ErrorContains(t, err, want)
	}
}

func TestNamedLibraryIsAFileOrItsFolder(t *testing.T) {
	dir := t.TempDir()
	want := filepath.Join(dir, libraryName)
	t.Setenv(libraryEnv, want)
	_, err := Library(t.Context(), quiet)
	require.ErrorContains(t, err, libraryEnv)

	require.NoError(t, os.WriteFile(want, nil, fileMode))
	for _, named := range []string{want, dir} {
		t.Setenv(libraryEnv, named)
		got, err := Library(t.Context(), quiet)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
