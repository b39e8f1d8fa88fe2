package spool

import (
	"bytes"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFormatIsPinned(t *testing.T) {
	// Computed with a bitwise CRC-32C in Python. The payload's checksum,
	// e3069283, is that algorithm's published check value.
	require.Equal(t, "45564853504f4f4c03000000665dff01", hex.EncodeToString(segmentHeader(formatVersion)))
	require.Equal(t, "f5c1e79b09000000839206e3fd03541c313233343536373839", hex.EncodeToString(frame("123456789")))
}

func TestResynchronisesPastFalseMarkers(t *testing.T) {
	markers := bytes.Repeat([]byte(recordMarker), 1<<18)
	records, damaged := parseSegment(slices.Concat(segmentHeader(formatVersion), markers, frame(string(markers), "a")))
	require.Equal(t, 1, damaged)
	require.Equal(t, [][]byte{markers, []byte("a")}, records)
}

func FuzzSegment(f *testing.F) {
	whole := append(segmentHeader(formatVersion), frame("a", "", recordMarker)...)
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add(whole[5:])
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		records, damaged := parseSegment(data)
		require.LessOrEqual(t, damaged, len(records)+1)

		// Every record was really there, in order, and no byte is lost uncounted.
		rest, accounted := data, min(len(data), headerSize)
		for _, record := range records {
			framed := frame(string(record))
			var found bool
			_, rest, found = bytes.Cut(rest, framed)
			require.True(t, found)
			accounted += len(framed)
		}
		if damaged == 0 {
			require.Len(t, data, accounted)
		}
	})
}
