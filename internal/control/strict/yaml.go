package strict

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Documents converts each document of a YAML file to JSON. JSON is YAML too.
func Documents(file []byte) ([][]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	if json.Valid(text) {
		return [][]byte{text}, nil // as it is, so that large numbers keep their digits
	}
	var documents [][]byte
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("not valid YAML: %s", yaml.FormatError(err, false, false))
		}
		if value == nil {
			continue
		}
		document, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("holds a value that JSON cannot: %w", err)
		}
		documents = append(documents, document)
	}
}
