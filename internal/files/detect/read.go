package detect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/evenhand-ab/evenhand/internal/files/unpack"
)

// document is a COCO file. A list that the file lacks is nil.
type document struct {
	// bare is set for a file that is only a list of annotations.
	bare        bool
	images      []listed
	categories  []listed
	annotations []annotation
}

// readDocument calls an annotation by the given noun in its errors.
func readDocument(path, noun string) (*document, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	doc := new(document)
	d := jsontext.NewDecoder(bytes.NewBuffer(text))
	if err := doc.decode(d, noun); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(bytes.TrimSpace(text[d.InputOffset():])) > 0 {
		return nil, fmt.Errorf("%s: more follows the first JSON value; put all entries in one list", path)
	}
	return doc, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var source io.Reader = file
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		if source, err = unpack.Gzip(file); err != nil {
			return nil, fmt.Errorf("%s: unpack: %w", path, err)
		}
	}
	text, err := io.ReadAll(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func (doc *document) decode(d *jsontext.Decoder, noun string) (err error) {
	if doc.bare = d.PeekKind() == '['; doc.bare {
		doc.annotations, err = decodeList(d, noun, annotationFields.parse)
		return err
	}
	if first, err := d.ReadToken(); errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	} else if err != nil || first.Kind() != '{' {
		return errors.New("the file does not start with [ or {; remove any text before the JSON, or name it .gz if it is packed with gzip")
	}
	for {
		name, err := d.ReadToken()
		if err != nil || name.Kind() == '}' {
			return explain(err)
		}
		switch name.String() {
		case "images":
			doc.images, err = decodeList(d, "image", imageFields.parse)
		case "categories":
			doc.categories, err = decodeList(d, "category", categoryFields.parse)
		case "annotations":
			doc.annotations, err = decodeList(d, noun, annotationFields.parse)
		default:
			err = explain(d.SkipValue())
		}
		if err != nil {
			return err
		}
	}
}

// decodeList parses entries one at a time, so that an error can name its entry. It reads null as no list.
func decodeList[Fields, Entry any](d *jsontext.Decoder, noun string, parse func(Fields) (Entry, error)) ([]Entry, error) {
	switch start, err := d.ReadToken(); {
	case err != nil || start.Kind() == 'n':
		return nil, explain(err)
	case start.Kind() != '[':
		return nil, fmt.Errorf("%s must be a list", d.StackPointer().LastToken())
	}
	entries := []Entry{}
	for d.PeekKind() != ']' {
		var fields Fields
		if err := jsonv2.UnmarshalDecode(d, &fields); err != nil {
			return nil, entryError(noun, len(entries), explain(err))
		}
		entry, err := parse(fields)
		if err != nil {
			return nil, entryError(noun, len(entries), err)
		}
		entries = append(entries, entry)
	}
	_, err := d.ReadToken()
	return entries, explain(err)
}

func entryError(noun string, index int, cause error) error {
	return fmt.Errorf("%s %d: %w", noun, index+1, cause)
}

// explain rewords the decoder's errors, which speak of Go types.
func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON ends too soon; the file was cut short")
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("malformed JSON at byte %d: %w (JSON has no NaN, Infinity, comments or trailing commas)", e.ByteOffset, e.Err)
	}
	if _, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return errors.New("must be a JSON object with named fields")
	}
	return err
}
