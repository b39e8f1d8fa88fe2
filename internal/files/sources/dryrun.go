package sources

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

func (s *Syncer) dryRun(ctx context.Context, source *Source, o Options) (*Summary, error) {
	const shown = 5
	erased, err := s.Ledger.Erased(ctx)
	if err != nil {
		return nil, err
	}
	retention, err := s.Ledger.Warehouse.RetentionAge(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.newPass(ctx, source, o, retention)
	if err != nil {
		return nil, err
	}
	p.load = warehouse.NewLoadID()
	p.isErased = erased.HasUnitOf
	state, _ := synced.Get(ctx, s.Ledger.Store, source.Name) // one that is new has none
	p.remember(state.Published)
	var first []json.RawMessage
	p.keep = func(e *event.Event) error {
		if len(first) < shown {
			first = append(first, asSent(*e, p.IDs))
		}
		return nil
	}
	if err := p.read(ctx); err != nil {
		return nil, &Failure{source.Name, err}
	}
	summary := p.summary()
	summary.DryRun, summary.FirstEvents = true, first
	if err := p.refuseSharpDrop(state.Published, p.counts); err != nil {
		summary.Warnings = append(summary.Warnings, "A sync would stop, because "+err.Error())
	}
	return summary, s.match(ctx, p, summary)
}

// asSent writes an event as an application would send it, without an id that was made up for it.
func asSent(e event.Event, madeUp string) json.RawMessage {
	line := e.AppendJSON(nil, nil)
	if strings.HasPrefix(e.ID, madeUp) {
		line = bytes.Replace(line, []byte(`"id":"`+e.ID+`",`), nil, 1)
	}
	return bytes.TrimSpace(line)
}
