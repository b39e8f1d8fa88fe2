package console_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheEditorOffersARestartOnlyWhereThatIsTheRemedy(t *testing.T) {
	s := startWithoutEvents(t)
	s.Launch("e", ``)
	offersRestart := func(more string) bool {
		text := "variants: [{key: control}, {key: treatment}]\n" + more
		page := visit(s, "/experiments/e/edit", values("yaml", text, "version", "2"))
		require.GreaterOrEqual(t, page.StatusCode, 400)
		_, buttons, _ := strings.Cut(page.Body, "</textarea>")
		return strings.Contains(buttons, "<details open>")
	}
	require.True(t, offersRestart("layer: {name: checkout, from: 0, to: 0.5}"))
	require.False(t, offersRestart("overrides: {u1: restart}"), "the message only quotes the word")
}
