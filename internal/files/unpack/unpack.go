// Package unpack bounds what a compressed file may expand to, wherever the result is kept in memory or on disk.
package unpack

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
)

// Real data shrinks to a tenth or so. The fixed part leaves small files free to be as repetitive as they like.
const (
	fixedBytes = 64 << 20
	ratio      = 200
)

// Limit is the most that so many packed bytes may stand for.
func Limit(packedBytes int64) int64 { return fixedBytes + ratio*packedBytes }

// TooLargeError says that a file stands for more than it may.
type TooLargeError struct {
	Limit int64
	// Remedy says what to do instead.
	Remedy string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("expands to more than the limit of %s for a file of its size; %s",
		humanize.IBytes(uint64(e.Limit)), e.Remedy)
}

// Gzip decompresses a stream. Reading fails as soon as the result passes the Limit of what has been consumed,
// so the start of a large file cannot spend the allowance of the rest.
func Gzip(packed io.Reader) (io.Reader, error) {
	counted := &countingReader{source: packed}
	unpacked, err := gzip.NewReader(counted)
	if err != nil {
		return nil, err
	}
	return &boundedGzip{packed: counted, unpacked: countingReader{source: unpacked}}, nil
}

type boundedGzip struct {
	packed   *countingReader
	unpacked countingReader
}

func (g *boundedGzip) Read(p []byte) (int, error) {
	n, err := g.unpacked.Read(p)
	if limit := Limit(g.packed.bytes); g.unpacked.bytes > limit {
		return 0, &TooLargeError{Limit: limit, Remedy: "if that is right, unpack it with gunzip first"}
	}
	return n, err
}

type countingReader struct {
	source io.Reader
	bytes  int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.bytes += int64(n)
	return n, err
}
