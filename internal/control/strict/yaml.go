package strict

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/aliasdata"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parsing takes one YAML text at a time, so that the limits bound the process's memory too.
var parsing sync.Mutex

// Documents converts each document of a YAML file to JSON. JSON is YAML too.
func Documents(file []byte) ([][]byte, error) {
	if len(file) > MaxBytes {
		return nil, errTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	if json.Valid(text) {
		return [][]byte{text}, nil // as it is, so that large numbers keep their digits
	}
	parsing.Lock()
	defer parsing.Unlock()
	roots, err := parse(text)
	if err != nil {
		return nil, err
	}
	var documents [][]byte
	for _, root := range roots {
		value, err := valueOf(root)
		if err != nil {
			return nil, err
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
	return documents, nil
}

// parse returns the top node of each document, once all are known to be within the limits.
func parse(text []byte) (roots []*yaml.Node, err error) {
	if err := checkYAML(text); err != nil {
		return nil, err
	}
	limits := loaderlimits.New(loaderlimits.DepthFunc(checkParserDepth))
	anchors, err := aliasdata.New(aliasdata.WithStream(true)) // a document may use the anchors of an earlier one
	if err != nil {
		return nil, err
	}
	if rest, found := bytes.CutPrefix(text, []byte("%YAML 1.2")); found {
		text = append([]byte("%YAML 1.1"), rest...) // the only version that the parser lets a file declare
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(limits, anchors))
	if err != nil {
		return nil, err
	}
	expanded := expansion{anchored: map[*yaml.Node]extent{}}
	for {
		var document yaml.Node
		err := loader.Load(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, explainYAML(err, text)
		}
		for _, root := range document.Content {
			if err := expanded.add(root); err != nil {
				return nil, err
			}
			roots = append(roots, root)
		}
	}
}

func explainYAML(err error, text []byte) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("not valid YAML: %w", err)
	}
	message := fault.Message
	if character, found := characterAt(text, fault.Mark); found && fault.Stage == yaml.ScannerStage {
		message = fmt.Sprintf("at %q: %s", character, message) // the parser does not name it, and a tab cannot be seen
	}
	if fault.ContextMsg != "" && fault.ContextMark.Line != fault.Mark.Line {
		message += fmt.Sprintf(", %s from line %d", fault.ContextMsg, fault.ContextMark.Line)
	}
	return faultAt(&yaml.Node{Line: fault.Mark.Line, Column: fault.Mark.Column}, "%.300s", message)
}

func characterAt(text []byte, mark yaml.Mark) (character rune, found bool) {
	line, column := 1, 1
	for _, character := range string(text) {
		if line == mark.Line && column == mark.Column {
			return character, true
		}
		column++
		if character == '\n' {
			line++
			column = 1
		}
	}
	return 0, false
}

func faultAt(node *yaml.Node, format string, args ...any) error {
	place := ""
	if node.Line > 0 {
		place = fmt.Sprintf("[%d:%d] ", node.Line, node.Column)
	}
	return fmt.Errorf("not valid YAML: %s%s", place, fmt.Sprintf(format, args...))
}

// LineOf finds a field such as variants[1].weight in a text of one document. It returns 0 if the field is not there.
func LineOf(text []byte, field string) int {
	if field == "" {
		return 0
	}
	parsing.Lock()
	defer parsing.Unlock()
	roots, err := parse(text)
	if err != nil || len(roots) != 1 {
		return 0
	}
	return lineBelow(roots[0], "."+field)
}

// lineBelow takes the rest of a field's path, such as [1].weight or .weight.
func lineBelow(node *yaml.Node, rest string) int {
	if rest == "" {
		return node.Line
	}
	for i, child := range node.Content {
		var step string
		switch {
		case node.Kind == yaml.SequenceNode:
			step = "[" + strconv.Itoa(i) + "]"
		case i%2 == 1: // keys and values alternate
			step = "." + node.Content[i-1].Value
		default:
			continue
		}
		if below, found := strings.CutPrefix(rest, step); found {
			if line := lineBelow(child, below); line > 0 {
				return line
			}
		}
	}
	return 0
}
