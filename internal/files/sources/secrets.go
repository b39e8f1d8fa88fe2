package sources

import (
	"net/url"
	"slices"
	"strings"
)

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
