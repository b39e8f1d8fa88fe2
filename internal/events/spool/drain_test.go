package spool

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"
)

var errDown = errors.New("the sink is down")

func refuse(context.Context, [][]byte) error { return errDown }

func writeSegment(t *testing.T, dir string, id int64, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, segmentName(id))
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestFailingDrainsNeitherSplitNorReread(t *testing.T) {
	dir := t.TempDir()
	s := openSpool(t, unsyncedDisk, dir)
	var want []string
	for i := range 20 {
		want = append(want, fmt.Sprint(i))
		require.NoError(t, s.Append(frame(want[i])))
		_, err := s.Drain(t.Context(), refuse)
		require.ErrorIs(t, err, errDown)
	}
	files := segmentFiles(t, dir)
	require.Len(t, files, 2)

	require.NoError(t, os.Truncate(files[0], 0)) // A second read would show.
	require.Equal(t, want, drainIntact(t, s).records)
}

func TestLargeAppendShipsInParts(t *testing.T) {
	s := openSpool(t, unsyncedDisk, t.TempDir())
	s.segmentBytes = 4
	want := []string{"aa", "bb", "larger than a call", "cc"}
	require.NoError(t, s.Append(frame(want...)))
	require.Equal(t, sink{records: want, calls: 3}, drainIntact(t, s))
}

func TestDamageCostsOnlyTheDamagedRecords(t *testing.T) {
	const record = headerSize + 1
	const a, b, c = headerSize, headerSize + record, headerSize + 2*record
	flip := func(offsets ...int) func([]byte) []byte {
		return func(data []byte) []byte {
			for _, offset := range offsets {
				data[offset] ^= 0x40
			}
			return data
		}
	}
	cut := func(size int) func([]byte) []byte {
		return func(data []byte) []byte { return data[:size] }
	}
	for name, tc := range map[string]struct {
		damage    func([]byte) []byte
		want      []string
		stretches int
	}{
		"magic":        {flip(0), []string{"a", "b", "c"}, 1},
		"version":      {flip(8), []string{"a", "b", "c"}, 1},
		"marker":       {flip(b), []string{"a", "c"}, 1},
		"length":       {flip(b + 4), []string{"a", "c"}, 1},
		"payload":      {flip(b + headerSize), []string{"a", "c"}, 1},
		"neighbours":   {flip(a+headerSize, b), []string{"c"}, 1},
		"apart":        {flip(a, c), []string{"b"}, 2},
		"torn payload": {cut(c + headerSize), []string{"a", "b"}, 1},
		"torn frame":   {cut(c + 5), []string{"a", "b"}, 1},
		"torn header":  {cut(3), nil, 1},
		"zeroed tail":  {func(data []byte) []byte { return append(data, make([]byte, 4096)...) }, []string{"a", "b", "c"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := openSpool(t, unsyncedDisk, dir)
			require.NoError(t, s.Append(frame("a", "b", "c")))
			require.NoError(t, s.Close())
			path := segmentFiles(t, dir)[0]
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, tc.damage(data), 0o600))

			s = openSpool(t, unsyncedDisk, dir)
			var got sink
			damaged, err := s.Drain(t.Context(), got.ship)
			require.NoError(t, err)
			require.Equal(t, tc.want, got.records)
			require.Equal(t, tc.stretches, damaged)
			require.FileExists(t, filepath.Join(dir, damagedDir, filepath.Base(path)))
			require.Zero(t, drainIntact(t, s).calls)
		})
	}
}

func TestEmptySegmentsAreNotDamage(t *testing.T) {
	dir := t.TempDir()
	writeSegment(t, dir, 1, nil)
	writeSegment(t, dir, 2, segmentHeader(formatVersion))
	require.Zero(t, drainIntact(t, openSpool(t, unsyncedDisk, dir)).calls)
	require.Empty(t, segmentFiles(t, dir))
}

func TestRemovedSegmentCountsAsDamage(t *testing.T) {
	dir := t.TempDir()
	path := writeSegment(t, dir, 1, append(segmentHeader(formatVersion), frame("a")...))
	s := openSpool(t, unsyncedDisk, dir)
	require.NoError(t, os.Remove(path))
	damaged, err := s.Drain(t.Context(), refuse)
	require.NoError(t, err)
	require.Equal(t, 1, damaged)
	require.Zero(t, s.Size())
}

func TestLaterVersionIsLeftInPlace(t *testing.T) {
	dir := t.TempDir()
	later := writeSegment(t, dir, 1, append(segmentHeader(formatVersion+1), frame("later")...))
	s := openSpool(t, unsyncedDisk, dir)
	require.NoError(t, s.Append(frame("a")))
	var got sink
	for range 2 {
		_, err := s.Drain(t.Context(), got.ship)
		require.ErrorContains(t, err, "format version 4")
	}
	require.Equal(t, []string{"a"}, got.records)
	require.Equal(t, []string{later}, segmentFiles(t, dir))
}

func TestConcurrentUseShipsEachRecordOnce(t *testing.T) {
	s := openSpool(t, unsyncedDisk, t.TempDir())
	s.segmentBytes = 100
	var got sink // unguarded, since Drains take turns
	var want []string
	var workers errgroup.Group
	workers.SetLimit(8)
	for i := range 400 {
		payload := fmt.Sprint(i)
		want = append(want, payload, "buffered "+payload)
		workers.Go(func() error {
			err := errors.Join(s.Append(frame(payload)), s.Buffer(frame("buffered "+payload)), s.Sync())
			if err == nil && i%7 == 0 {
				_, err = s.Drain(t.Context(), got.ship)
			}
			return err
		})
	}
	require.NoError(t, workers.Wait())
	require.ElementsMatch(t, want, append(got.records, drainIntact(t, s).records...))
}

func TestBehavesAsAQueue(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		require.NoError(t, seed.Value.Set("1"))
	}
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		open := func() *Spool {
			s, err := openOn(unsyncedDisk, dir, quiet)
			require.NoError(t, err)
			s.segmentBytes = 128
			return s
		}
		s := open()
		defer func() { s.Close() }()

		var queued []string
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				payloads := rapid.SliceOfN(rapid.StringN(0, 24, 24), 0, 3).Draw(t, "payloads")
				require.NoError(t, s.Append(frame(payloads...)))
				queued = append(queued, payloads...)
			},
			"reopen": func(t *rapid.T) {
				require.NoError(t, s.Close())
				s = open()
			},
			"drain": func(t *rapid.T) {
				allowed := rapid.IntRange(0, 3).Draw(t, "calls before the sink fails")
				var got sink
				damaged, err := s.Drain(t.Context(), func(ctx context.Context, records [][]byte) error {
					if got.calls == allowed {
						return errDown
					}
					return got.ship(ctx, records)
				})
				require.Zero(t, damaged)
				require.True(t, slices.Equal(queued[:len(got.records)], got.records))
				if queued = queued[len(got.records):]; len(queued) > 0 {
					require.ErrorIs(t, err, errDown)
				} else {
					require.NoError(t, err)
				}
			},
			"": func(t *rapid.T) { require.EqualValues(t, len(frame(queued...)), s.Size()) },
		})
	})
}
