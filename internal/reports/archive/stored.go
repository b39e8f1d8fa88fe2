package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Name tells an experiment's stored reports apart. In a request, a Phase of 0 and an empty Date each stand for the latest.
type Name struct {
	Phase int
	Date  string
}

// Latest is the newest report of the latest phase that has one.
var Latest = Name{}

// NoReport is for a function that takes the name of a report that has changed, when none has.
var NoReport = Name{Phase: -1}

// NameOf returns what a report is stored under.
func NameOf(r *report.Report) Name { return Name{r.Phase, r.Date} }

// ParseName reads a request, in which either text may be empty, and the date "latest".
func ParseName(e experiments.Experiment, phase, date string) (n Name, err error) {
	if date != "latest" {
		n.Date = date
	}
	if n.Phase, err = strconv.Atoi(phase); phase != "" && (err != nil || n.Phase < 1 || n.Phase > e.Phase) {
		return n, NoSuchPhase(e)
	}
	return n, nil
}

// NoSuchPhase refuses a request for a phase that an experiment lacks.
func NoSuchPhase(e experiments.Experiment) error {
	if e.Phase == 0 {
		return &experiments.Error{Field: "phase", Message: e.Key + " has not started"}
	}
	return &experiments.Error{Field: "phase", Message: fmt.Sprintf("%s has phases 1 to %d", e.Key, e.Phase)}
}

// nameFormat sorts by phase and then by date.
const nameFormat = "%09d/%s"

func (n Name) stored() string { return fmt.Sprintf(nameFormat, n.Phase, n.Date) }

func (n Name) answers(request Name) bool {
	return cmp.Or(request.Phase, n.Phase) == n.Phase && cmp.Or(request.Date, n.Date) == n.Date
}

func folder(key string) string { return "phase-reports/" + key }

// withheldFolder holds, by experiment and phase, the latest report that was not stored because it had lost events.
const withheldFolder = "withheld-reports"

// Names lists the stored reports of a phase, or of all if that is 0, by phase and then by date.
func (a *Archive) Names(ctx context.Context, key string, phase int) ([]Name, error) {
	stored, err := a.Store.Names(ctx, folder(key))
	if err != nil {
		return nil, err
	}
	var names []Name
	for _, text := range stored { // the store sorts them, and nameFormat makes that the right order
		var name Name
		if _, err := fmt.Sscanf(text, nameFormat, &name.Phase, &name.Date); err != nil {
			return nil, fmt.Errorf("list the reports of %s: %w", key, err)
		}
		if name.answers(Name{Phase: phase}) {
			names = append(names, name)
		}
	}
	return names, nil
}

// Stored returns a report. The error wraps store.ErrNotFound if there is none.
func (a *Archive) Stored(ctx context.Context, key string, request Name) (*report.Report, error) {
	names, err := a.Names(ctx, key, request.Phase)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Backward(names) {
		if name.answers(request) {
			return a.Read(ctx, key, name)
		}
	}
	if request.Phase != 0 {
		key = fmt.Sprintf("%s, phase %d", key, request.Phase)
	}
	return nil, fmt.Errorf("report %.40s of %s: %w", cmp.Or(request.Date, "latest"), key, store.ErrNotFound)
}

// Read is Stored for one of Names.
func (a *Archive) Read(ctx context.Context, key string, name Name) (*report.Report, error) {
	document, err := a.Store.Get(ctx, folder(key), name.stored())
	if err != nil {
		return nil, fmt.Errorf("report %s of %s: %w", name.Date, key, err)
	}
	return report.Parse(document)
}

// Freshest is Stored, but prefers a report of that date which was made afterwards, and withheld for its lost events.
// That is the one to act on.
func (a *Archive) Freshest(ctx context.Context, key string, request Name) (*report.Report, error) {
	stored, err := a.Stored(ctx, key, request)
	if err != nil {
		return nil, err
	}
	withheld, err := a.withheldFor(ctx, stored)
	if err != nil {
		return nil, err
	}
	if withheld != nil && !supersedes(stored, withheld) {
		return withheld, nil
	}
	return stored, nil
}

// withheldFor returns the report that was withheld for the same phase and date as another, or nil.
func (a *Archive) withheldFor(ctx context.Context, other *report.Report) (*report.Report, error) {
	name := phaseName(other.Experiment, other.Phase)
	withheld, err := store.GetJSON[report.Report](ctx, a.Store, withheldFolder, name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case withheld.Date != other.Date:
		return nil, nil
	}
	return &withheld, nil
}

// NewestFirst orders reports for a list.
func NewestFirst(a, b Name) int { return cmp.Or(cmp.Compare(b.Date, a.Date), b.Phase-a.Phase) }

// Summary is a stored report in a list.
type Summary struct {
	Date    string         `json:"date"`
	AsOf    time.Time      `json:"as_of"`
	Phase   int            `json:"phase"`
	Units   int            `json:"units"`
	Verdict report.Verdict `json:"verdict"`
}

func summaryOf(r *report.Report) Summary {
	return Summary{r.Date, r.AsOf, r.Phase, r.Units(), r.Verdict}
}

// Summaries lists the stored reports of a phase, or of all if that is 0, newest first.
func (a *Archive) Summaries(ctx context.Context, key string, phase int) ([]Summary, error) {
	names, err := a.Names(ctx, key, phase)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(names, NewestFirst)
	summaries := []Summary{}
	for _, name := range names {
		stored, err := a.Read(ctx, key, name)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summaryOf(stored))
	}
	return summaries, nil
}
