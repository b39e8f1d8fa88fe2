package unpack_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/unpack"
)

// unpacked reads a stream of so many copies of a part, and returns how many bytes it was given.
func unpacked(t *testing.T, part []byte, copies int) (int64, error) {
	var member bytes.Buffer
	writer := gzip.NewWriter(&member)
	_, err := writer.Write(part)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	reader, err := unpack.Gzip(bytes.NewReader(bytes.Repeat(member.Bytes(), copies)))
	require.NoError(t, err)
	return io.Copy(io.Discard, reader)
}

func TestAStreamOfZerosIsStoppedEarly(t *testing.T) {
	given, err := unpacked(t, make([]byte, 1<<20), 5000)
	require.ErrorAs(t, err, new(*unpack.TooLargeError))
	require.Less(t, given, int64(100<<20))
}

func TestALargeStreamWithAnOrdinaryRatioIsRead(t *testing.T) {
	part := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(part[:len(part)/50])
	given, err := unpacked(t, part, 200)
	require.NoError(t, err)
	require.EqualValues(t, 200<<20, given)
}
