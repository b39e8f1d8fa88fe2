package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
)

func TestACellsTypeDecidesHowItIsAlignedAndEscaped(t *testing.T) {
	table := document.NewTable("of", "words", "number")
	table.Add(document.Text("a"), document.Text("-1"), document.Count(-1))
	for name, want := range map[string]string{
		"text":     "  of  words  number\n  a   -1         -1\n",
		"markdown": "|---|---|--:|\n| a | \\-1 | -1 |\n",
		"csv":      "a,'-1,-1\n",
		"html":     `<td>-1</td><td class="number">-1</td>`,
	} {
		format, err := render.ByName(name)
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, format.WriteResult(&out, nil, []document.Section{{Title: "Result", Table: table}}))
		require.Contains(t, out.String(), want, name)
	}
}

func TestNoPartOfACellStartsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"":               "",
		"a-b=c":          "a-b=c",
		"=1":             "'=1",
		"\t\r @a":        "'   @a",
		"+1;; -2;a;\n=3": "'+1;;' -2;a;' =3",
		"\u202e=1":       "' =1",
	} {
		require.Equal(t, want, render.Inert(text))
	}
}
