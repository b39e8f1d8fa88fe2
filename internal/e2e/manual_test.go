package e2e_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestTheManualListsEveryPageAndItsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := must(filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md")))
	index := testkit.Read(t, filepath.Join(testkit.Root(), "docs", "README.md"))
	for _, page := range pages {
		if name := filepath.Base(page); name != "README.md" {
			assert.Contains(t, index, "("+name+")")
		}
	}
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range append(pages, must(filepath.Glob(filepath.Join(testkit.Root(), "*.md")))...) {
		prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(testkit.Read(t, page), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if assert.FileExists(t, target, page) && anchor != "" {
				assert.Contains(t, anchorsOf(testkit.Read(t, target)), anchor, "%s in %s", found[0], page)
			}
		}
	}
}
