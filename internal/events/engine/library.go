package engine

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	libraryEnv     = "CHDB_LIB_PATH"
	libraryName    = "libchdb.so" // on macOS too
	libraryVersion = "26.7.3-stable.1"

	otherWays = "set " + libraryEnv + " to a copy of " + libraryName + ", or name a ClickHouse server with --clickhouse"
)

// A release is the npm package that holds chDB for one platform.
type release struct {
	platform string
	digest   string // of the tarball, as npm writes it; empty if not pinned
}

var releases = map[string]release{
	"linux/amd64": {
		platform: "linux-x64-gnu",
		digest:   "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
	},
	"linux/arm64":  {platform: "linux-arm64-gnu"},
	"darwin/amd64": {platform: "darwin-x64"},
	"darwin/arm64": {platform: "darwin-arm64"},
}

// Library returns the absolute path of the chDB library: CHDB_LIB_PATH if set,
// else the copy in the user's cache folder, which it fetches with npm the first
// time. Processes that call it together share one download.
func Library(ctx context.Context, log *slog.Logger) (string, error) {
	if path := os.Getenv(libraryEnv); path != "" {
		return namedLibrary(path)
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	r, ok := releases[platform]
	if !ok {
		return "", fmt.Errorf("the embedded ClickHouse is not published for %s: %s", platform, otherWays)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder for the embedded ClickHouse: %w; %s", err, otherWays)
	}
	dir := filepath.Join(cache, "evenhand", "chdb-"+libraryVersion+"-"+r.platform)
	path, err := r.install(ctx, cmp.Or(log, slog.Default()), dir)
	if err != nil {
		return "", fmt.Errorf("fetch the embedded ClickHouse: %w; or %s", err, otherWays)
	}
	return path, nil
}

// namedLibrary accepts the library or the folder that holds it.
func namedLibrary(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, libraryName)
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("read %s: %w", libraryEnv, err)
	}
	return filepath.Abs(path)
}

// install returns the library in dir, fetching it if it is not there. The file
// appears by a rename, so its presence means that it is whole and checked.
func (r release) install(ctx context.Context, log *slog.Logger, dir string) (string, error) {
	path := filepath.Join(dir, libraryName)
	if exists(path) {
		return path, nil
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "fetch.lock"))
	held, err := lock.TryLock()
	if err == nil && !held {
		log.Info("waiting for another process to fetch the embedded ClickHouse")
		_, err = lock.TryLockContext(ctx, pollInterval)
	}
	if err != nil {
		return "", fmt.Errorf("lock the cache folder: %w", err)
	}
	defer lock.Close()
	if exists(path) {
		return path, nil
	}
	if err := r.fetch(ctx, log, path); err != nil {
		return "", err
	}
	log.Info("fetched the embedded ClickHouse", "path", path)
	return path, nil
}

func (r release) fetch(ctx context.Context, log *slog.Logger, path string) error {
	npm, err := exec.LookPath("npm")
	if err != nil {
		return errors.New("npm is not on PATH: install it")
	}
	// A fixed name, so that what a killed fetch left is cleared by the next.
	scratch := filepath.Join(filepath.Dir(path), "download")
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.Mkdir(scratch, dirMode); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	spec := "@chdb/lib-" + r.platform + "@" + libraryVersion
	log.Info("fetching the embedded ClickHouse with npm, once (about 180 MB)", "package", spec, "to", path)
	pack := exec.CommandContext(ctx, npm, "pack", spec, "--ignore-scripts", "--loglevel=error")
	pack.Dir = scratch
	pack.WaitDelay = time.Second
	if output, err := pack.CombinedOutput(); err != nil {
		return fmt.Errorf("npm pack %s: %w: %s", spec, cmp.Or(ctx.Err(), err), bytes.TrimSpace(output))
	}
	tarball, err := os.Open(filepath.Join(scratch, "chdb-lib-"+r.platform+"-"+libraryVersion+".tgz"))
	if err != nil {
		return fmt.Errorf("open what npm fetched: %w", err)
	}
	defer tarball.Close()

	if r.digest == "" {
		log.Warn("no digest is pinned for this platform; relying on npm's integrity check", "package", spec)
	} else if err := checkDigest(tarball, r.digest); err != nil {
		return fmt.Errorf("verify %s: %w", spec, err)
	}
	if err := extractLibrary(tarball, scratch, path); err != nil {
		return fmt.Errorf("unpack %s: %w", spec, err)
	}
	return nil
}

// checkDigest leaves file rewound.
func checkDigest(file io.ReadSeeker, want string) error {
	hash := sha512.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("digest mismatch: got %s, want %s", got, want)
	}
	_, err := file.Seek(0, io.SeekStart)
	return err
}

func extractLibrary(tarball io.Reader, scratch, path string) error {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return errors.New("it holds no " + libraryName)
		} else if err != nil {
			return err
		}
		if entry.Name == "package/"+libraryName {
			break
		}
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(scratch), renameio.WithPermissions(0o700))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, archive); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
