package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/merge"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
)

// experimentStep sends a reweight, a definition and a start, each only if it changes something, and then records the file.
type experimentStep struct {
	source
	merge.Result
	// applied is the file's definition at the last apply, if that was recorded.
	applied experiments.Definition
	// old has version 0 for a new experiment.
	old, next experiments.Experiment
	edits     bool
	notes     []string
}

func (s *experimentStep) path() string { return "/v1/experiments/" + s.definition.Key }

func (s *experimentStep) send(ctx context.Context, service *remote.Client, author string) (err error) {
	version := strconv.Quote(strconv.Itoa(s.old.Version))
	call := func(needed bool, method, route string, value any) {
		if !needed || err != nil {
			return
		}
		var reply remote.Reply
		if reply.Body, err = json.Marshal(value); err == nil {
			reply, err = service.Do(ctx, method, s.path()+route, reply.Body, "If-Match", version, "Evenhand-Author", author)
		}
		version = reply.ETag
	}
	call(s.Reweighting != nil, http.MethodPost, "/reweight", s.Reweighting)
	call(s.edits, http.MethodPut, "", s.Definition)
	call(s.next.Phase > s.old.Phase, http.MethodPost, "/start", struct{}{})
	if err != nil {
		return fmt.Errorf("%s: %w", s.where, err)
	}
	call(!reflect.DeepEqual(s.applied, s.definition), http.MethodPut, "/applied", s.definition)
	if err != nil {
		return fmt.Errorf("%s was applied, but that could not be recorded; apply it again: %w", s.where, err)
	}
	return nil
}

func (s *experimentStep) summary() string {
	return withNotes(fmt.Sprintf("%s: %s (version %d, %s)", s.next.Key, verb(s.old.Version, s.next.Version), s.next.Version, s.next.Status), s.notes)
}

func withNotes(line string, notes []string) string {
	for _, note := range notes {
		if note != "" {
			line += "\n  " + render.Printable(note)
		}
	}
	return line
}

func (s *experimentStep) changes() []catalog.Change {
	before := []byte("{}")
	if s.old.Version > 0 {
		before, _ = json.Marshal(s.old) // both are valid experiments
	}
	after, _ := json.Marshal(s.next)
	return catalog.Diff(before, after)
}
