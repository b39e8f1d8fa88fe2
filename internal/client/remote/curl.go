package remote

import (
	"net/http"
	"net/url"
	"strings"
)

// Curl writes a request as a command for a shell. The token, if one is needed, comes from $TOKEN.
func Curl(method, address string, needsToken bool, body string) string {
	words := []string{"curl"}
	if method != http.MethodPost { // which a body implies
		words = append(words, "-X", method)
	}
	if words = append(words, shellQuoted(address)); needsToken {
		words = append(words, `-H "Authorization: Bearer $TOKEN"`)
	}
	return strings.Join(append(words, "-d", shellQuoted(body)), " ")
}

func shellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Address returns the URL of a path, without any password.
func (c *Client) Address(path string) string {
	base, _ := url.Parse(c.base) // New has checked it
	base.User = nil
	return base.String() + path
}
