package spool

import (
	"os"
	"path/filepath"
	"strings"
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
		for _, size := range []int{0, 100, bufferBytes - 4*headerSize - 100, 1, 7, 2 * bufferBytes, 9} {
			want = append(want, strings.Repeat("x", size))
			require.NoError(t, s.Buffer(frame(want[len(want)-1])))
			require.Equal(t, want, drainIntact(t, openSpool(t, unsyncedDisk, killed(t, s.dir))).records)
		}
	})
}

func TestRecordTornByAKillIsNoLoss(t *testing.T) {
	whole, torn := frame("a", "b"), frame("never acknowledged")
	for cut := range len(torn) {
		dir, content := t.TempDir(), make([]byte, bufferBytes)
		copy(content, string(segmentHeader(formatVersion))+string(whole)+string(torn[:cut]))
		require.NoError(t, os.WriteFile(filepath.Join(dir, bufferName), content, 0o600))
		s := openSpool(t, unsyncedDisk, dir)
		require.NoError(t, s.Buffer(frame("c")))
		require.Equal(t, []string{"a", "b", "c"}, drainIntact(t, s).records)
		require.Empty(t, drainIntact(t, openSpool(t, unsyncedDisk, killed(t, dir))).records)
	}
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

func TestFullDiskKeepsBufferedRecordsAndSaysSo(t *testing.T) {
	full, dir := unsyncedDisk, t.TempDir()
	full.writeAt = func(*os.File, []byte, int64) (int, error) { return 0, syscall.ENOSPC }
	s := openSpool(t, full, dir)
	require.NoError(t, s.Buffer(frame("a")))
	require.ErrorIs(t, s.Buffer(frame(strings.Repeat("x", bufferBytes))), ErrFull)
	_, err := s.Drain(t.Context(), new(sink).ship)
	require.ErrorIs(t, err, ErrFull, "a report must not take this node for up to date")
	require.ErrorIs(t, s.Close(), ErrFull)
	require.Equal(t, []string{"a"}, drainIntact(t, openSpool(t, unsyncedDisk, dir)).records)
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
	require.ErrorContains(t, err, "format version 2")
	left, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, left)
}
