package analyzer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

type retraction struct {
	batch, outcome, from, to string
	dryRun, force            bool
}

func retractCommand() *cobra.Command {
	var (
		storage app.Storage
		r       retraction
	)
	cmd := &cobra.Command{
		Use: "retract --batch ID | --outcome NAME --received-from T --received-to T", Short: "Take back an import, or a span of one outcome", Args: cli.Needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if bySpan := r.outcome != "" && r.from != "" && r.to != ""; r.batch == "" && !bySpan || r.batch != "" && r.outcome+r.from+r.to != "" {
				return errors.New("give either --batch, or --outcome with --received-from and --received-to")
			}
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error {
				done, err := r.run(cmd.Context(), b)
				if done != "" {
					fmt.Fprintln(cmd.OutOrStdout(), done)
				}
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&r.batch, "batch", "", "the `ID` in an import's summary")
	flags.StringVar(&r.outcome, "outcome", "", "the outcome's `name`")
	flags.StringVar(&r.from, "received-from", "", "the `time` from which they were received; a date means the start of that day in UTC")
	flags.StringVar(&r.to, "received-to", "", "the `time` up to which they were received; a date means the end of that day in UTC")
	flags.BoolVar(&r.dryRun, "dry-run", false, "count the events and change nothing")
	flags.BoolVar(&r.force, "force", false, "retract an import that replaced events, though those do not come back")
	cli.NotFromEnvironment(flags, "force", "batch", "outcome", "received-from", "received-to")
	cli.StorageFlags(flags, &storage)
	return cmd
}

func (r retraction) run(ctx context.Context, b *app.Backend) (string, error) {
	if r.batch != "" {
		return r.ofImport(ctx, b)
	}
	return r.ofOutcome(ctx, b)
}

func (r retraction) how() ledger.Request {
	return ledger.Request{Writer: "analyzer retract", DryRun: r.dryRun}
}

func (r retraction) ofImport(ctx context.Context, b *app.Backend) (string, error) {
	if _, err := synced.Get(ctx, b.Store, r.batch); err == nil {
		return "", fmt.Errorf("%s is a source, and no import. %s", r.batch, sourceRemedy(r.batch))
	}
	taken, err := b.Ledger.RetractImport(ctx, r.batch, r.force, r.how())
	if errors.Is(err, ledger.ErrItReplaced) {
		err = fmt.Errorf("%w. To restore them, import their file with --replace; to have neither, give --force", err)
	}
	if err != nil {
		return "", err
	}
	return r.describe(taken), nil
}

func (r retraction) ofOutcome(ctx context.Context, b *app.Backend) (string, error) {
	from, errFrom := parseBound("--received-from", r.from, 0)
	to, errTo := parseBound("--received-to", r.to, 1)
	if err := errors.Join(errFrom, errTo); err != nil {
		return "", err
	}
	if !from.Before(to) {
		return "", errors.New("--received-from must be before --received-to")
	}
	behind, err := b.Reporter.Settle(ctx, b.Now())
	if err != nil {
		return "", err
	}
	sources, err := synced.States(ctx, b.Store)
	if err != nil {
		return "", err
	}
	taken, err := b.Ledger.RetractOutcome(ctx, r.outcome, from, to, r.how())
	if err != nil {
		return "", err
	}
	done := r.describe(taken)
	for _, s := range sources {
		if s.Published != nil && s.Feeds(event.Outcome, r.outcome) {
			done += fmt.Sprintf("\nThe source %s has that outcome too, and is left as it is. %s.",
				s.Name, sourceRemedy(s.Name))
		}
	}
	if len(behind) > 0 {
		err = fmt.Errorf("more may wait in the spool of %v; run this again once that has shipped", behind)
	}
	return done, err
}

func sourceRemedy(name string) string {
	return fmt.Sprintf("Correct its rows or its query and run analyzer sync %s --full, or take it all away with "+
		"analyzer forget-source %[1]s", name)
}

func (r retraction) describe(taken warehouse.Extent) string {
	events := fmt.Sprintf("%s, with times from %s to %s",
		report.Plural(taken.Rows, "event"), taken.First.Format(time.RFC3339), taken.Last.Format(time.RFC3339))
	switch {
	case taken.Rows == 0:
		return "No stored event matches, so there is nothing to retract."
	case r.dryRun:
		return "Would retract " + events + ". This was a dry run; nothing was changed."
	}
	return "Retracted " + events + ". The daily job will make the latest reports again."
}

// parseBound adds so many days to a date.
func parseBound(flag, text string, days int) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse(time.DateOnly, text)
		t = t.AddDate(0, 0, days)
	}
	if err != nil || t.Year() < 1970 || t.Year() > 2200 {
		return t, fmt.Errorf("%s must be a date or an RFC 3339 time from 1970 to 2200, such as 2026-03-15 or 2026-03-15T09:30:00Z", flag)
	}
	return t, nil
}
