package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/library"
	"github.com/evenhand-ab/evenhand/internal/control/merge"
)

// metricSource is a metric of the library and where it was read.
type metricSource struct {
	where  string
	metric experiments.Metric
}

// metricStep is what applying one will do. old is the zero Entry for a new one.
type metricStep struct {
	metricSource
	old, next library.Entry
	notes     []string
}

func metricPath(name string) string { return "/v1/metrics/" + url.PathEscape(name) }

// planLibrary also returns, as they will then be, the metrics that the files define or use.
func planLibrary(ctx context.Context, service *remote.Client, found files, force bool) (steps []step, then library.Library, err error) {
	var names []string
	for _, s := range found.metrics {
		names = append(names, s.metric.Name)
	}
	for _, s := range found.experiments {
		names = append(names, library.Used(s.definition)...)
	}
	then = library.Library{}
	for _, name := range names {
		if _, had := then[name]; had || name == "" {
			continue
		}
		var entry library.Entry
		err := service.JSON(ctx, http.MethodGet, metricPath(name), nil, &entry)
		if err == nil {
			then[name] = entry
		} else if !isNotFound(err) {
			return nil, nil, fmt.Errorf("read the library: %w", err)
		}
	}
	for _, s := range found.metrics {
		planned := metricStep{metricSource: s, old: then[s.metric.Name]}
		merged, differences := merge.Metric(*cmp.Or(planned.old.Applied, &planned.old.Metric), s.metric,
			planned.old.Metric, merge.Edit)
		if planned.notes, err = settle(differences, force); err == nil {
			planned.next, err = planned.old.Next(merged, "", time.Now())
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w; nothing was changed", s.where, err)
		}
		steps, then[s.metric.Name] = append(steps, planned), planned.next
	}
	return steps, then, nil
}

func (s metricStep) send(ctx context.Context, service *remote.Client, author string) error {
	body, err := json.Marshal(library.Entry{Version: s.next.Version, Applied: &s.metric})
	if err == nil && (s.next.Number != s.old.Number || !reflect.DeepEqual(s.old.Applied, &s.metric)) {
		_, err = service.Do(ctx, http.MethodPut, metricPath(s.metric.Name), body, "If-Match", strconv.Quote(strconv.Itoa(s.old.Number)), "Evenhand-Author", author)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.where, err)
	}
	return nil
}

func (s metricStep) summary() string {
	return withNotes(fmt.Sprintf("metric %s: %s (version %d)", s.metric.Name, verb(s.old.Number, s.next.Number), s.next.Number), s.notes)
}

func (s metricStep) changes() []catalog.Change {
	before := []byte("{}")
	if s.old.Number > 0 {
		before, _ = json.Marshal(s.old.Metric) // both are valid metrics
	}
	after, _ := json.Marshal(s.next.Metric)
	return catalog.Diff(before, after)
}
