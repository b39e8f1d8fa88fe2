package console

import (
	"cmp"
	"context"
	"maps"
	"math/bits"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	perPage = 30
	// listTimeout is how long the list waits for a store that is away. What it has read by then, it keeps for the next time.
	listTimeout = 10 * time.Second
)

// statuses is the order of the list, after what needs attention.
var statuses = []experiments.Status{experiments.Running, experiments.Paused, experiments.Draft, experiments.Stopped, experiments.Archived}

var decisions = []report.Decision{report.Ship, report.Prefer, report.Continue, report.Inconclusive, report.Rollback, report.Invalid, report.None}

// pager numbers pages from 1. Previous and Next are 0 where there is none.
type pager struct{ Previous, Next, First, Last, Total int }

func paged[T any](c *gin.Context, all []T) ([]T, pager) {
	number, _ := strconv.Atoi(c.Query("page"))
	number = max(1, min(number, (len(all)+perPage-1)/perPage))
	p := pager{Previous: number - 1, First: (number-1)*perPage + 1, Last: min(number*perPage, len(all)), Total: len(all)}
	if p.Last < p.Total {
		p.Next = number + 1
	}
	return all[p.First-1 : p.Last], p
}

type listing struct {
	// Query has the filters that are set.
	Query               url.Values
	Attention, Statuses []choice
	// Selects has only those that could tell experiments apart.
	Selects      []input
	Rows         []*listRow
	Pager        pager
	StaleSources []string
	Now          time.Time
	// Curl is set when there is no experiment at all.
	Curl string
}

// choice is a filter, and how many experiments it would leave.
type choice struct {
	Label, Tone, Address string
	Count                int
	Chosen               bool
}

// With returns the list's address with one filter set, or cleared.
func (l listing) With(name, value string) string {
	query := maps.Clone(l.Query)
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return "/?" + query.Encode()
}

func (s *console) list(c *gin.Context) error {
	ctx, cancel := context.WithTimeout(c.Request.Context(), listTimeout)
	defer cancel()
	l := listing{Query: url.Values{}, Now: s.Now()}
	for _, name := range []string{"q", "owner", "tag", "verdict", "status", "attention"} {
		if value := strings.TrimSpace(c.Query(name)); value != "" {
			l.Query.Set(name, value)
		}
	}
	sources, _ := synced.Statuses(ctx, s.Store, s.Now()) // the list does without its store
	for _, source := range sources {
		if source.Stale {
			l.StaleSources = append(l.StaleSources, source.Name)
		}
	}
	all := s.listRows(ctx, l.StaleSources)
	if len(all) == 0 {
		l.Curl = s.curl(c, http.MethodPut, "/v1/experiments/my-first", `{"variants":[{"key":"control"},{"key":"treatment"}]}`)
	}
	l.offerSelects(all)
	found := l.find(all)
	l.offerChoices(found)
	l.Rows, l.Pager = paged(c, l.inOrder(found))
	return s.show(c, "list", page{Title: "Experiments", Data: l, HasSources: len(sources) > 0})
}

func (l *listing) offerSelects(all []listRow) {
	owners, tags := map[string]bool{l.Query.Get("owner"): true, "": true}, map[string]bool{l.Query.Get("tag"): true, "": true}
	for i := range all {
		owners[all[i].Owner] = true
		for _, tag := range all[i].Tags {
			tags[tag] = true
		}
	}
	verdicts := []string{""}
	for _, d := range decisions {
		verdicts = append(verdicts, string(d))
	}
	for _, in := range []input{{Name: "owner", Options: slices.Sorted(maps.Keys(owners))}, {Name: "tag", Options: slices.Sorted(maps.Keys(tags))}, {Name: "verdict", Options: verdicts}} {
		if in.Label, in.Placeholder, in.Value = in.Name, "Any "+in.Name, l.Query.Get(in.Name); len(in.Options) > 1 {
			l.Selects = append(l.Selects, in)
		}
	}
}

// find applies all but the status and the concern, whose choices count what it leaves.
func (l *listing) find(all []listRow) (found []*listRow) {
	words, owner, tag, verdict := strings.Fields(strings.ToLower(l.Query.Get("q"))), l.Query.Get("owner"), l.Query.Get("tag"), report.Decision(l.Query.Get("verdict"))
	for i := range all {
		r := &all[i]
		if cmp.Or(owner, r.Owner) == r.Owner && (tag == "" || slices.Contains(r.Tags, tag)) && cmp.Or(verdict, r.decision()) == r.decision() && r.hasWords(words) {
			found = append(found, r)
		}
	}
	return found
}

func (r *listRow) hasWords(words []string) bool {
	if len(words) == 0 {
		return true
	}
	texts := []string{r.Key, r.Description, r.Owner, r.Decision.Primary}
	for _, tag := range r.Tags {
		texts = append(texts, "#"+tag) // as the list shows it
	}
	for _, v := range r.Variants {
		texts = append(texts, v.Key)
	}
	for _, m := range r.Metrics {
		texts = append(texts, m.Name)
	}
	text := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (l *listing) offerChoices(found []*listRow) {
	offer := func(choices *[]choice, name, value, label, tone string, fits func(*listRow) bool) {
		c := choice{Label: label, Tone: tone, Address: l.With(name, value), Chosen: l.Query.Get(name) == value}
		fitsOther := map[string]func(*listRow) bool{"attention": l.hasStatus, "status": l.hasConcern}[name]
		for _, r := range found {
			if fits(r) && fitsOther(r) {
				c.Count++
			}
		}
		if c.Count > 0 || c.Chosen {
			*choices = append(*choices, c)
		}
	}
	for bit, c := range concerns {
		offer(&l.Attention, "attention", c.Name, c.Label, c.Tone, func(r *listRow) bool { return r.concerns&(1<<bit) != 0 })
	}
	for _, status := range statuses {
		offer(&l.Statuses, "status", string(status), string(status), "", func(r *listRow) bool { return r.Status == status })
	}
}

func (l *listing) hasStatus(r *listRow) bool {
	return !l.Query.Has("status") || l.Query.Get("status") == string(r.Status)
}

func (l *listing) hasConcern(r *listRow) bool {
	asked := slices.IndexFunc(concerns, func(c concern) bool { return c.Name == l.Query.Get("attention") })
	return asked < 0 || r.concerns&(1<<asked) != 0
}

// inOrder leaves archived experiments out, unless they are asked for or words are looked for.
func (l *listing) inOrder(found []*listRow) []*listRow {
	status, searches := experiments.Status(l.Query.Get("status")), l.Query.Has("q")
	ranks := make([][]*listRow, len(concerns)+len(statuses))
	for _, r := range found {
		if !l.hasConcern(r) || !l.hasStatus(r) || r.Status == experiments.Archived && status == "" && !searches {
			continue
		}
		rank := min(bits.TrailingZeros(r.concerns), len(concerns)+slices.Index(statuses, r.Status))
		ranks[rank] = append(ranks[rank], r)
	}
	return slices.Concat(ranks...)
}
