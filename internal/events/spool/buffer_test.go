package spool

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// killed copies what a process that ended now would leave in its folder.
func killed(t *testing.T, dir string) string {
	left := t.TempDir()
	require.NoError(t, os.CopyFS(left, os.DirFS(dir)))
	return left
}

func TestBufferedRecordsOutliveTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openSpool(t, unsyncedDisk, t.TempDir())
		var want []string
		// The sizes fill the buffer to its last byte, overflow it, and pass its whole size.
		for _, size := range []int{0, 100, bufferRoom - 4*headerSize - 100, 1, 7, 2 * bufferBytes, 9} {
			want = append(want, strings.Repeat("x", size))
			require.NoError(t, s.Buffer(frame(want[len(want)-1])))
			require.Equal(t, want, drainIntact(t, openSpool(t, unsyncedDisk, killed(t, s.dir))).records)
		}
	})
}

func TestWhatAKillLeavesInTheBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openSpool(t, unsyncedDisk, t.TempDir())
		require.NoError(t, s.Buffer(frame("first", "second", "third")))
		end := headerSize + len(frame("first", "second", "third"))
		for name, c := range map[string]struct {
			change  func([]byte) []byte
			want    []string
			damaged int
		}{
			"an append under way":     {func(b []byte) []byte { copy(b[end+3:], frame("x", "y")[3:]); return b }, []string{"first", "second", "third"}, 0},
			"cut but not yet renamed": {func(b []byte) []byte { return b[:end] }, []string{"first", "second", "third"}, 0},
			"just created":            {func([]byte) []byte { return nil }, nil, 0},
			"a damaged record":        {func(b []byte) []byte { return bytes.Replace(b, []byte("second"), []byte("sec0nd"), 1) }, []string{"first", "third"}, 1},
			"a damaged size":          {func(b []byte) []byte { b[bufferBytes-1] = 0xff; return b }, []string{"first", "second", "third"}, 1},
		} {
			dir := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(dir, bufferName), c.change(bytes.Clone(s.buffer.mapped)), 0o600))
			next, got := openSpool(t, unsyncedDisk, dir), new(sink)
			damaged, err := next.Drain(t.Context(), got.ship)
			require.NoError(t, err, name)
			require.Equal(t, []any{c.want, c.damaged, int64(0)}, []any{got.records, damaged, next.Size()}, name)
		}
	})
}

func TestShippedRecordsLeaveTheBuffer(t *testing.T) {
	s := openSpool(t, unsyncedDisk, t.TempDir())
	require.NoError(t, s.Buffer(frame("erased")))
	drainIntact(t, s)
	require.NotContains(t, string(s.buffer.mapped), "erased")
	require.Empty(t, drainIntact(t, openSpool(t, unsyncedDisk, killed(t, s.dir))).records)
}

func TestBufferedRecordsReachTheDiskWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchedDisk
		s := openSpool(t, w.disk(), t.TempDir())
		require.NoError(t, s.Buffer(frame("a")))
		time.Sleep(time.Second)
		require.EqualValues(t, 1, w.segmentSyncs.Load())
		content, err := os.ReadFile(segmentFiles(t, s.dir)[0])
		require.NoError(t, err)
		require.Equal(t, frame("a"), content[headerSize:])
	})
}

func TestFullDiskLosesNothingThatWasBuffered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchedDisk
		var full atomic.Bool
		d := w.disk()
		d.writeAt = func(file *os.File, data []byte, offset int64) (int, error) {
			if full.Load() {
				return 0, syscall.ENOSPC
			}
			return file.WriteAt(data, offset)
		}
		s := openSpool(t, d, t.TempDir())
		require.NoError(t, errors.Join(s.Append(frame("a")), s.Sync(), s.Buffer(frame("b"))))
		full.Store(true)
		require.Equal(t, []string{"a", "b"}, drainIntact(t, openSpool(t, d, killed(t, s.dir))).records, "a start needs no room")

		synced := w.segmentSyncs.Load() + w.dirSyncs.Load()
		time.Sleep(time.Second)
		require.Greater(t, w.segmentSyncs.Load()+w.dirSyncs.Load(), synced, "b must reach the disk all the same")
		require.ErrorIs(t, s.Buffer(frame("counted as lost")), ErrFull)
		require.Equal(t, []string{"a", "b"}, drainIntact(t, s).records)

		full.Store(false)
		require.NoError(t, s.Buffer(frame("c")))
		require.Equal(t, []string{"c"}, drainIntact(t, s).records)
		require.NotNil(t, s.buffer, "the buffer comes back with the room")
	})
}

func TestRecordsGoRoundAMappingThatFaults(t *testing.T) {
	s := openSpool(t, unsyncedDisk, t.TempDir())
	require.NoError(t, os.Truncate(filepath.Join(s.dir, bufferName), 0))
	require.NoError(t, s.Buffer(frame("a")))
	require.Equal(t, []string{"a"}, drainIntact(t, s).records)
}

func TestBufferOfALaterVersionIsLeftAsItIs(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), bufferName), append(segmentHeader(formatVersion+1), "later"...)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	_, err := Open(filepath.Dir(path), quiet)
	require.ErrorContains(t, err, "format version 4")
	left, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, left)
}
