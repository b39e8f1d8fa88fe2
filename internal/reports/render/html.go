package render

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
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
		"decision":       DecisionLabel,
		"sign":           Sign,
		"drawChart":      drawChart,
		"drawBar":        drawBar,
		"repeatsControl": repeatsControl,
		"heat":           heat,
		"armStyle":       func(arm int) int { return arm % lineStyles },
	}).ParseFS(htmlFiles, "html/*.html"))
)

// HashSource is the Content-Security-Policy source that admits one inline style or script.
func HashSource(content string) string {
	digest := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}

// Fragment returns a report from its verdict down, for a page that includes CSS. Any buttons go under the verdict.
func Fragment(r *report.Report, buttons template.HTML) (template.HTML, error) {
	return documentFragment(document.Of(r), buttons)
}

// ScheduleFragment draws a schedule as a report does, for a page that includes CSS.
func ScheduleFragment(s report.Schedule, variants []string) (template.HTML, error) {
	return fragment("schedule", document.NewSchedule(s, variants))
}

// SectionsFragment returns sections that are of no report, for another page.
func SectionsFragment(sections []document.Section) (template.HTML, error) {
	return fragment("sections", sections)
}

func documentFragment(d *document.Document, buttons template.HTML) (template.HTML, error) {
	sections := d.Sections(document.Page)
	return fragment("report", map[string]any{"Summary": d.Summary, "Buttons": buttons, "Sections": sections})
}

func fragment(name string, data any) (template.HTML, error) {
	var b strings.Builder
	err := htmlTemplates.ExecuteTemplate(&b, name, data)
	return template.HTML(b.String()), err
}

func writeDocumentHTML(w io.Writer, d *document.Document) error {
	body, err := documentFragment(d, "")
	if err != nil {
		return err
	}
	return writePage(w, d.Title, d.Description, body)
}

// writeSectionsHTML heads the page with the first section's title.
func writeSectionsHTML(w io.Writer, sections []document.Section) error {
	title := "Evenhand"
	var shown []document.Section
	for i, s := range sections {
		if i == 0 {
			title = s.Title
			s.Title = ""
		}
		if s.ShowsIn(document.Page) {
			shown = append(shown, s)
		}
	}
	body, err := fragment("sections", shown)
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
