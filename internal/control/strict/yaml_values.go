package strict

import (
	"fmt"
	"maps"
	"strings"

	"github.com/goccy/go-yaml/token"
	"go.yaml.in/yaml/v4"
)

// valueOf writes a node out as maps, lists and scalars. The node must have been measured.
// The library's own conversion does not serve: it compares each pair of a map's keys.
func valueOf(node *yaml.Node) (any, error) {
	switch node.Kind {
	case yaml.AliasNode:
		return valueOf(node.Alias)
	case yaml.MappingNode:
		return mapOf(node)
	case yaml.SequenceNode:
		return listOf(node)
	}
	return scalarOf(node)
}

func listOf(node *yaml.Node) ([]any, error) {
	list := make([]any, len(node.Content))
	for i, child := range node.Content {
		value, err := valueOf(child)
		if err != nil {
			return nil, err
		}
		list[i] = value
	}
	return list, nil
}

// mapOf applies entries and merges (<<) in the order in which they are written, so the later one wins.
func mapOf(node *yaml.Node) (map[string]any, error) {
	members := make(map[string]any, len(node.Content)/2)
	lineOfKey := make(map[string]int, len(node.Content)/2)
	for i := 0; i < len(node.Content); i += 2 {
		keyNode := node.Content[i]
		key, err := keyOf(keyNode)
		if err != nil {
			return nil, err
		}
		if line, repeated := lineOfKey[key]; repeated {
			return nil, faultAt(keyNode, "the key %.60q is already defined on line %d", key, line)
		}
		lineOfKey[key] = keyNode.Line
		value, err := valueOf(node.Content[i+1])
		if err != nil {
			return nil, err
		}
		// YAML reads {a:1} as the key "a:1" with no value, which nobody means.
		if value == nil && node.Style&yaml.FlowStyle != 0 && keyNode.Style == 0 && strings.Contains(key, ":") {
			return nil, faultAt(keyNode, "%.60q needs a space after its colon, or quotes if it is one key", key)
		}
		if keyNode.Tag != "!!merge" {
			members[key] = value
		} else if !merge(members, value) {
			return nil, faultAt(keyNode, "<< takes a map, or a list of maps")
		}
	}
	return members, nil
}

// merge reports whether the value was a map or a list of maps.
func merge(into map[string]any, value any) bool {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, entry := range list {
		members, isMap := entry.(map[string]any)
		if !isMap {
			return false
		}
		maps.Copy(into, members)
	}
	return true
}

func keyOf(node *yaml.Node) (string, error) {
	value, err := valueOf(node)
	switch value := value.(type) {
	case string:
		return value, err
	case nil:
		return "null", err
	case []any, map[string]any:
		return "", faultAt(node, "a key must be text or a number, not a list or a map")
	}
	return fmt.Sprint(value), err
}

// scalarOf tells numbers from text by the rule of the library that writes the console's YAML, under which
// 12e45 and 2026-03-15 are text. Stored payloads were read so, and the same file must go on matching them.
func scalarOf(node *yaml.Node) (value any, err error) {
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		if node.Decode(&value) != nil {
			return nil, faultAt(node, "%.60q does not fit its tag, %.60s", node.Value, node.Tag)
		}
		return value, nil
	case node.Style != 0: // in quotes, or a block
		return node.Value, nil
	}
	if number := token.ToNumber(node.Value); number != nil {
		return number.Value, nil
	}
	switch node.Value {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "true", "True", "TRUE":
		return true, nil
	case "false", "False", "FALSE":
		return false, nil
	case ".inf", ".Inf", ".INF", "-.inf", "-.Inf", "-.INF", ".nan", ".NaN", ".NAN":
		return nil, fmt.Errorf("holds a value that JSON cannot: %s, on line %d", node.Value, node.Line)
	}
	return node.Value, nil
}
