package render

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var (
	//go:embed html/*.html
	htmlFiles embed.FS
	//go:embed html/base.css
	baseCSS string
	//go:embed html/report.css
	reportCSS string

	// CSS styles the HTML of this package, which has no style attributes and no scripts.
	CSS = baseCSS + reportCSS

	htmlTemplates = template.Must(template.New("").Funcs(template.FuncMap{
		"figureColumns": figureColumns, "decision": DecisionLabel, "sign": Sign,
	}).ParseFS(htmlFiles, "html/*.html"))
)

// block is a Section with what only HTML can show.
type block struct {
	Section
	Charts      []Chart
	Differences *differenceTable
	Matrices    []matrix
	Schedule    *drawnSchedule
	// Folded starts it closed, under its title.
	Folded bool
}

func (b block) empty() bool {
	return b.Section.empty() && len(b.Charts) == 0 && b.Differences == nil && len(b.Matrices) == 0
}

func figureColumns(rows [][]string) []bool {
	_, _, figures := measureColumns(rows)
	return figures
}

// Formats lists every format.
func Formats() []Format { return slices.Clone(formats) }

// HashSource is the Content-Security-Policy source that admits one inline style or script.
func HashSource(content string) string {
	digest := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}

// Fragment returns a report from its verdict down, for a page that includes CSS.
func Fragment(r *report.Report) (template.HTML, error) {
	r.WithdrawSignals() // the first release left them in
	return fragment("report", struct {
		Summary summary
		Blocks  []block
	}{summarise(r), htmlBlocks(r)})
}

func fragment(name string, data any) (template.HTML, error) {
	var b strings.Builder
	err := htmlTemplates.ExecuteTemplate(&b, name, data)
	return template.HTML(b.String()), err
}

func writeHTML(w io.Writer, r *report.Report) error {
	body, err := Fragment(r)
	if err != nil {
		return err
	}
	return writePage(w, r.Experiment, r.Description, body)
}

// writeSectionsHTML heads the page with the first section's title.
func writeSectionsHTML(w io.Writer, sections []Section) error {
	title, blocks := "Evenhand", make([]block, len(sections))
	for i, s := range sections {
		if i == 0 {
			title, s.Title = s.Title, ""
		}
		blocks[i].Section = s
	}
	body, err := fragment("blocks", slices.DeleteFunc(blocks, block.empty))
	if err != nil {
		return err
	}
	return writePage(w, title, "", body)
}

func writePage(w io.Writer, title, description string, body template.HTML) error {
	return htmlTemplates.ExecuteTemplate(w, "page", map[string]any{
		"Title": title, "Description": description, "Body": body, "CSS": template.CSS(CSS),
		"Policy": "default-src 'none'; img-src data:; style-src " + HashSource(CSS),
	})
}
