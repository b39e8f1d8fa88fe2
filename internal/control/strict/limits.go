package strict

import (
	"bytes"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// The limits hold for a text as it is written, and again with its aliases written out.
const (
	// MaxBytes is also as far as a file needs to be read.
	MaxBytes = 16 << 20
	// maxEntries leaves room for the longest list that a rule can hold.
	maxEntries = 600_000
	maxDepth   = 100
	// maxMarks bounds the punctuation of YAML, which costs several times as much to parse as that of JSON.
	maxMarks = 300_000
)

var (
	errTooLarge       = fmt.Errorf("the text is larger than the limit of %s", humanize.IBytes(MaxBytes))
	errTooManyEntries = fmt.Errorf("the document has more than %d entries", maxEntries)
	errTooDeep        = fmt.Errorf("lists and maps are nested deeper than the limit of %d", maxDepth)
	errTooManyMarks   = fmt.Errorf("the YAML has more than the limit of %s commas, colons, dashes and other marks",
		humanize.Comma(maxMarks))
	errExpandsTooFar = fmt.Errorf(
		"with its aliases and tags written out, the YAML is over the limit of %s or %s values",
		humanize.IBytes(MaxBytes), humanize.Comma(maxEntries))
)

// checkJSON comes before decoding, since a few bytes of JSON can stand for a large struct.
func checkJSON(document []byte) error {
	if countAll(document, ",") > maxEntries {
		return errTooManyEntries
	}
	if countAll(document, "[", "{") <= maxDepth {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // the end of the text, or a fault that decoding will name
		}
	}
	return errTooDeep
}

// checkYAML comes before parsing, which makes a node of some 200 bytes for each value.
func checkYAML(text []byte) error {
	// Each token that the parser holds is one of these marks, or lies beside one. Those that come in pairs count once.
	single := countAll(text, ",", ":", "?", "-", "#", "!", "&", "*", "|", ">", "%", "...")
	paired := countAll(text, "[", "]", "{", "}", "'", `"`)
	if single+paired/2 > maxMarks {
		return errTooManyMarks
	}
	// A %TAG directive declares a prefix, of any length, which the parser copies into each tag.
	if bytes.Contains(text, []byte("%TAG")) && countAll(text, "!")*len(text) > MaxBytes {
		return errExpandsTooFar
	}
	return nil
}

func countAll(text []byte, marks ...string) (count int) {
	for _, mark := range marks {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// checkParserDepth stops the parser as soon as it is too deep.
func checkParserDepth(depth int, _ *yaml.DepthContext) error {
	if depth > maxDepth {
		return errTooDeep
	}
	return nil
}

// extent is what a node amounts to with its aliases written out.
type extent struct{ values, bytes, depth int }

// expansion measures the documents of one file without writing any alias out.
type expansion struct {
	total extent
	// anchored has the extent of each anchored node that has been measured to its end.
	anchored map[*yaml.Node]extent
}

// add counts a document towards the limits of its file.
func (x *expansion) add(document *yaml.Node) error {
	measured, err := x.measure(document)
	if err != nil {
		return err
	}
	return x.total.include(measured)
}

func (x *expansion) measure(node *yaml.Node) (extent, error) {
	if node.Kind == yaml.AliasNode {
		measured, ended := x.anchored[node.Alias]
		if !ended {
			return extent{}, faultAt(node, "the alias *%.60s lies inside its own anchor", node.Value)
		}
		return measured, nil
	}
	measured := extent{values: 1, bytes: len(node.Value)}
	for _, child := range node.Content {
		ofChild, err := x.measure(child)
		if err == nil {
			err = measured.include(ofChild)
		}
		if err != nil {
			return extent{}, err
		}
	}
	if node.Kind != yaml.ScalarNode {
		measured.depth++
	}
	if measured.depth > maxDepth {
		return extent{}, errTooDeep
	}
	if node.Anchor != "" {
		x.anchored[node] = measured
	}
	return measured, nil
}

// include adds a part, and refuses a sum that is over the limits. So no count can overflow.
func (e *extent) include(part extent) error {
	e.values += part.values
	e.bytes += part.bytes
	e.depth = max(e.depth, part.depth)
	if e.values > maxEntries || e.bytes > MaxBytes {
		return errExpandsTooFar
	}
	return nil
}
