package spool

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var quiet = Options{Log: slog.New(slog.DiscardHandler)}

// unsyncedDisk spares tests the fsyncs that they cannot observe.
var unsyncedDisk = disk{writeAt: realDisk.writeAt, sync: func(*os.File) error { return nil }}

func openSpool(t testing.TB, d disk, dir string) *Spool {
	t.Helper()
	s, err := openOn(d, dir, quiet)
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func frame(payloads ...string) []byte {
	var framed []byte
	for _, payload := range payloads {
		framed = AppendRecord(framed, func(dst []byte) []byte { return append(dst, payload...) })
	}
	return framed
}

// sink keeps what it is shipped.
type sink struct {
	records []string
	calls   int
}

func (k *sink) ship(_ context.Context, records [][]byte) error {
	k.calls++
	for _, record := range records {
		k.records = append(k.records, string(record))
	}
	return nil
}

// drainIntact drains a spool that should have no damage.
func drainIntact(t *testing.T, s *Spool) sink {
	t.Helper()
	var got sink
	damaged, err := s.Drain(t.Context(), got.ship)
	require.NoError(t, err)
	require.Zero(t, damaged)
	require.Zero(t, s.Size())
	return got
}

func segmentFiles(t require.TestingT, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "*"+segmentSuffix))
	require.NoError(t, err)
	return paths
}

func TestOneHolderAtATime(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "spool")
	s, err := Open(dir, Options{})
	require.NoError(t, err)
	_, err = Open(dir, Options{})
	require.ErrorIs(t, err, ErrLocked)

	require.NoError(t, s.Close())
	require.NoError(t, s.Close())
	require.ErrorIs(t, s.Append(frame("late")), ErrClosed)
	_, err = s.Drain(t.Context(), new(sink).ship)
	require.ErrorIs(t, err, ErrClosed)
	openSpool(t, realDisk, dir)
}

func TestEarlierSegmentsAreJoinedAndNeverAppendedTo(t *testing.T) {
	dir := t.TempDir()
	want := []string{"a", "", strings.Repeat("x", 1<<20)}
	for _, payload := range want {
		s := openSpool(t, realDisk, dir)
		require.NoError(t, s.Append(frame(payload)))
		require.NoError(t, s.Close())
	}
	require.Len(t, segmentFiles(t, dir), len(want))

	s := openSpool(t, realDisk, dir)
	require.EqualValues(t, len(frame(want...)), s.Size())
	require.Equal(t, sink{records: want, calls: 1}, drainIntact(t, s))
	require.Empty(t, segmentFiles(t, dir))
}

func TestCapRefusesUntilDrained(t *testing.T) {
	s, err := Open(t.TempDir(), Options{MaxBytes: int64(len(frame("a", "b")))})
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Append(frame("a")))
	require.ErrorIs(t, s.Append(frame("b", "c")), ErrFull)
	require.NoError(t, s.Append(frame("b")))
	require.Equal(t, []string{"a", "b"}, drainIntact(t, s).records)
	require.NoError(t, s.Append(frame("c", "d")))
}

func TestFullDiskLeavesNoPartialRecord(t *testing.T) {
	full := true
	d := unsyncedDisk
	d.writeAt = func(file *os.File, data []byte, offset int64) (int, error) {
		if !full {
			return file.WriteAt(data, offset)
		}
		n, _ := file.WriteAt(data[:len(data)-1], offset)
		return n, syscall.ENOSPC
	}
	dir := t.TempDir()
	s := openSpool(t, d, dir)
	require.ErrorIs(t, s.Append(frame("no room for a header")), ErrFull)
	require.Empty(t, segmentFiles(t, dir))

	full = false
	require.NoError(t, s.Append(frame("a")))
	full = true
	require.ErrorIs(t, s.Append(frame("written whole", "written in part")), ErrFull)
	full = false
	require.NoError(t, s.Append(frame("b")))
	require.NoError(t, s.Close())
	require.Equal(t, []string{"a", "b"}, drainIntact(t, openSpool(t, d, dir)).records)
}

func TestFramingAndAppendingAllocateNothing(t *testing.T) {
	s := openSpool(t, unsyncedDisk, t.TempDir())
	buffer, payload := make([]byte, 0, 64), "event"
	var err error
	require.Zero(t, testing.AllocsPerRun(1000, func() {
		framed := AppendRecord(buffer, func(dst []byte) []byte { return append(dst, payload...) })
		err = errors.Join(s.Append(framed), s.Buffer(framed))
	}))
	require.NoError(t, err)
}

func BenchmarkAppend(b *testing.B) {
	s := openSpool(b, realDisk, b.TempDir())
	framed := frame(strings.Repeat("x", 100))
	b.SetBytes(int64(len(framed)))
	b.ReportAllocs()
	for b.Loop() {
		if err := s.Append(framed); err != nil {
			b.Fatal(err)
		}
	}
}
