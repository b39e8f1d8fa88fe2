package analyzer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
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
	rows, err := r.selection(ctx, b)
	if err != nil {
		return "", err
	}
	behind, err := b.Reporter.Settle(ctx, b.Now())
	if err != nil {
		return "", err
	}
	cause := ledger.Cause{Kind: ledger.Retracted, Import: r.batch, Outcome: r.outcome}
	removed, err := b.Writer("analyzer retract").Correct(ctx, cause, r.dryRun, rows)
	if err != nil {
		return "", err
	}
	if len(behind) > 0 && r.batch == "" {
		err = fmt.Errorf("more may wait in the spool of %v; run this again once that has shipped", behind)
	}
	events := fmt.Sprintf("%s, with times from %s to %s", report.Plural(int(removed.Rows), "event"), removed.First.Format(time.RFC3339), removed.Last.Format(time.RFC3339))
	switch {
	case removed.Rows == 0:
		return "No stored event matches, so there is nothing to retract.", err
	case r.dryRun:
		return "Would retract " + events + ". This was a dry run; nothing was changed.", err
	}
	return "Retracted " + events + ". The daily job will make the latest reports again.", err
}

func (r retraction) selection(ctx context.Context, b *app.Backend) (rows warehouse.Rows, err error) {
	if r.batch != "" {
		runs, err := ledger.RunsOfImport(ctx, b.Store, r.batch)
		if err == nil && runs == nil {
			err = fmt.Errorf("no import has the batch %.40q; it is in the import's summary", r.batch)
		}
		if err == nil && !r.force {
			err = r.refuseIfItReplaced(ctx, b)
		}
		return warehouse.OfRuns(runs), err
	}
	from, errFrom := parseBound("--received-from", r.from, 0)
	to, errTo := parseBound("--received-to", r.to, 1)
	if err = errors.Join(errFrom, errTo); err == nil && !from.Before(to) {
		err = errors.New("--received-from must be before --received-to")
	}
	return warehouse.OfOutcome(r.outcome, from, to), err
}

func (r retraction) refuseIfItReplaced(ctx context.Context, b *app.Backend) error {
	corrections, err := ledger.Corrections(ctx, b.Store, "")
	replacing := ledger.Cause{Kind: ledger.Replaced, Import: r.batch}
	if slices.ContainsFunc(corrections, func(c ledger.Correction) bool { return c.Cause == replacing }) {
		return errors.New("that import replaced events, which would not come back. To restore them, import their file with --replace; to have neither, give --force")
	}
	return err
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
