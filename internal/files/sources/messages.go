package sources

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	columnFlag = regexp.MustCompile(`--column (\S+?)=([^\s,;)]*)`)
	otherFlag  = regexp.MustCompile(`--(column|attribute|name|type|experiment|value|timezone|time|skip-missing-unit|delimiter|decimal|date-order|header-line|sheet|class-scores)\b( (KEY|OUTCOME|1|point|comma|dmy|mdy)\b)?`)
	fieldOf    = map[string]string{"column": "columns", "attribute": "attributes", "name": "outcome", "skip-missing-unit": "skip_missing_unit: true"}
)

// inFields rewords a message of the importer, which names its flags, for the fields of a source.
func inFields(message string) string {
	message = columnFlag.ReplaceAllStringFunc(message, func(flag string) string {
		parts := columnFlag.FindStringSubmatch(flag)
		return "columns: {" + parts[1] + ": " + cmp.Or(map[string]string{"HEADER": "COLUMN", "": `""`}[parts[2]], parts[2]) + "}"
	})
	message = otherFlag.ReplaceAllStringFunc(message, func(flag string) string {
		parts := otherFlag.FindStringSubmatch(flag)
		field, renamed := fieldOf[parts[1]]
		if !renamed {
			field = strings.ReplaceAll(parts[1], "-", "_")
		}
		if parts[2] != "" {
			field += ":" + parts[2]
		}
		return "`" + field + "`"
	})
	return strings.NewReplacer("drop the flag", "drop the field", "import each type from a file of its own", "give each type a source of its own").Replace(message)
}

// secrets are texts that no message may hold.
type secrets []string

func (s *secrets) add(texts ...string) {
	for _, text := range texts {
		if text != "" {
			*s = append(*s, text, url.QueryEscape(text), url.PathEscape(text))
		}
	}
}

func (s secrets) hide(message string) string {
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, secret, "(hidden)")
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
