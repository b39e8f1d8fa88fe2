package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// AddCausesToCorrections is a migration. An earlier release stored a correction's cause only as words, in the field
// "what". Those words are fixed here as that release wrote them, whatever Cause.String comes to say.
func AddCausesToCorrections(ctx context.Context, s store.Store) error {
	ids, err := s.Names(ctx, correctionsFolder)
	if err != nil {
		return err
	}
	for _, id := range ids {
		document, err := s.Get(ctx, correctionsFolder, id)
		if err != nil {
			return err
		}
		c, err := withCause(document)
		if err != nil { // which must not keep the service from deciding
			slog.Warn("a stored correction cannot be read", "id", id, "error", err)
			continue
		}
		if err := store.PutJSON(ctx, s, correctionsFolder, id, c); err != nil {
			return err
		}
	}
	return nil
}

// wordedCorrection keeps the words, so that a migration loses nothing.
type wordedCorrection struct {
	Correction
	What string `json:"what,omitempty"`
	// Names are those that its events were stored under.
	Names []string `json:"names,omitempty"`
}

func withCause(document []byte) (c wordedCorrection, err error) {
	if err := json.Unmarshal(document, &c); err != nil || c.Kind != "" {
		return c, err
	}
	for _, name := range c.Names {
		stream, _ := warehouse.OldStream(name)
		c.Streams = append(c.Streams, stream)
	}
	c.Cause, err = causeInWords(c.What)
	return c, err
}

func causeInWords(what string) (Cause, error) {
	for opening, kind := range map[string]Kind{
		"retracted with the import ":                      Retracted,
		"replaced by the import ":                         Replaced,
		"added in place of retracted ones by the import ": Refilled,
	} {
		if id, found := strings.CutPrefix(what, opening); found {
			return Cause{Kind: kind, Import: id}, nil
		}
	}
	outcome, err := strconv.Unquote(strings.TrimPrefix(what, "retracted from the outcome "))
	if err != nil {
		return Cause{}, fmt.Errorf("%q is no cause that a release has stored", what)
	}
	return Cause{Kind: Retracted, Outcome: outcome}, nil
}
