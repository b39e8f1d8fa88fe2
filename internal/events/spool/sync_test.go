package spool

import (
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// These tests run on synctest's clock, so the background sync fires only when
// a test sleeps.

// watchedDisk counts fsyncs, and passes those of segments to onSegment.
type watchedDisk struct {
	segmentSyncs, dirSyncs atomic.Int32
	onSegment              func() error
}

func (w *watchedDisk) disk() disk {
	return disk{writeAt: realDisk.writeAt, sync: func(file *os.File) error {
		if !strings.HasSuffix(file.Name(), segmentSuffix) {
			w.dirSyncs.Add(1)
			return nil
		}
		w.segmentSyncs.Add(1)
		if w.onSegment == nil {
			return nil
		}
		return w.onSegment()
	}}
}

func TestBackgroundSyncCoversDataAndDirectoryOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchedDisk
		s := openSpool(t, w.disk(), t.TempDir())
		require.NoError(t, s.Append(frame("a")))
		for _, wait := range []time.Duration{time.Second, time.Minute} {
			time.Sleep(wait)
			require.EqualValues(t, 1, w.segmentSyncs.Load())
			require.EqualValues(t, 1, w.dirSyncs.Load())
		}
		require.NoError(t, s.Append(frame("b")))
		require.NoError(t, s.Close())
		require.EqualValues(t, 2, w.segmentSyncs.Load())
	})
}

func TestCallersArrivingDuringAnFsyncShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		w := watchedDisk{onSegment: func() error { <-release; return nil }}
		s := openSpool(t, w.disk(), t.TempDir())
		var callers errgroup.Group
		for range 10 {
			require.NoError(t, s.Append(frame("a")))
			callers.Go(s.Sync)
			synctest.Wait()
		}
		close(release)
		require.NoError(t, callers.Wait())
		require.EqualValues(t, 2, w.segmentSyncs.Load())
	})
}

func TestRotationLeavesTheFsyncsToSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchedDisk
		s := openSpool(t, w.disk(), t.TempDir())
		s.segmentBytes = 1
		for range 3 {
			require.NoError(t, s.Append(frame("a")))
		}
		require.Zero(t, w.segmentSyncs.Load()+w.dirSyncs.Load())
		require.NoError(t, s.Sync())
		require.EqualValues(t, 3, w.segmentSyncs.Load())
	})
}

func TestFailedFsyncIsReportedUntilItsSegmentShips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchedDisk
		w.onSegment = func() error {
			if w.segmentSyncs.Load() == 1 {
				return syscall.EIO
			}
			return nil
		}
		dir := t.TempDir()
		s := openSpool(t, w.disk(), dir)
		require.NoError(t, s.Append(frame("a")))
		require.NoError(t, s.Append(frame("b")))
		time.Sleep(time.Second) // The background sync meets the failure first.
		require.ErrorIs(t, s.Sync(), syscall.EIO)
		require.ErrorIs(t, s.Sync(), syscall.EIO)

		require.NoError(t, s.Append(frame("c")))
		require.Len(t, segmentFiles(t, dir), 2)
		require.Equal(t, []string{"a", "b", "c"}, drainIntact(t, s).records)
		require.NoError(t, s.Sync())
	})
}
