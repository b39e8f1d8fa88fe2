package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/evenhand-ab/evenhand/internal/base/progress"
	"github.com/evenhand-ab/evenhand/internal/base/scratch"
	"github.com/evenhand-ab/evenhand/internal/files/unpack"
)

const (
	gzipMagic    = "\x1f\x8b"
	parquetMagic = "PAR1"
)

// source is a file's bytes, which several passes can read at once.
type source struct {
	file *os.File
	size int64
}

func openSource(path string) (*source, error) {
	if path == "-" {
		return spill(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the path
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return &source{file, info.Size()}, nil
	}
	defer file.Close()
	if err == nil && info.IsDir() {
		return nil, errors.New("is a folder; give one file")
	}
	return spill(file)
}

// spill copies what can be read only once to a file that vanishes when it is closed.
func spill(r io.Reader) (*source, error) {
	return spillFrom(func(file io.Writer) error {
		_, err := io.Copy(file, r)
		return err
	})
}

// spillFrom blames the temporary folder only for its own errors.
func spillFrom(write func(io.Writer) error) (*source, error) {
	file, err := scratch.File()
	if err != nil {
		return nil, fmt.Errorf("make a temporary copy: %w", err)
	}
	var size int64
	err = write(file)
	if err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if fault, ok := errors.AsType[*os.PathError](err); ok && fault.Path == file.Name() {
		err = fmt.Errorf("make a temporary copy: %w", err)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &source{file, size}, nil
}

func (s *source) startsWith(magic string) bool {
	start := make([]byte, len(magic))
	_, err := s.file.ReadAt(start, 0)
	return err == nil && string(start) == magic
}

func (s *source) compressed() bool { return s.startsWith(gzipMagic) }

// content reads the file from its start, decompressed.
func (s *source) content(p *progress.Bar) (io.Reader, error) {
	r := p.Follow(io.NewSectionReader(s.file, 0, s.size), s.size)
	r = bufio.NewReaderSize(r, 1<<16)
	if !s.compressed() {
		return r, nil
	}
	return gzip.NewReader(r)
}

// text is content as UTF-8, with no byte order mark.
func (s *source) text(p *progress.Bar) (io.Reader, error) {
	r, err := s.content(p)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// opening returns enough of the text to tell the format.
func (s *source) opening() (string, error) {
	r, err := s.text(nil)
	if err != nil {
		return "", explainReadError(err)
	}
	opening, err := io.ReadAll(io.LimitReader(r, 4096))
	return string(opening), explainReadError(err)
}

// decompress replaces a gzip file by its content, for a format that needs to seek.
func (s *source) decompress() error {
	if !s.compressed() {
		return nil
	}
	r, err := unpack.Gzip(io.NewSectionReader(s.file, 0, s.size))
	if err != nil {
		return err
	}
	plain, err := spill(r)
	if err != nil {
		return explainReadError(err)
	}
	err = s.file.Close()
	*s = *plain
	return err
}

func explainReadError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip data ends too soon; the file was cut short")
	}
	return err
}

// refuseForeign names the formats that people bring by mistake.
func refuseForeign(opening string) error {
	for magic, kind := range map[string]string{
		zipMagic: "a workbook or a zip archive within gzip", "\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password",
		"\x28\xb5\x2f\xfd": "compressed with zstd", "\xfd7zXZ": "compressed with xz", "BZh9": "compressed with bzip2",
		"ARROW1": "an Arrow file", "SQLite format": "an SQLite database", "%PDF": "a PDF",
	} {
		if strings.HasPrefix(opening, magic) {
			return fmt.Errorf("is %s; give CSV, TSV, JSON Lines or Parquet, plain or with gzip, or .xlsx", kind)
		}
	}
	if rest, isList := strings.CutPrefix(strings.TrimSpace(opening), "["); isList && strings.HasPrefix(strings.TrimSpace(rest), "{") {
		return errors.New("is one JSON array; give JSON Lines, one object a line, as jq -c '.[]' writes")
	}
	return nil
}
