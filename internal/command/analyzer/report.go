package analyzer

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func reportCommand() *cobra.Command {
	var (
		storage app.Storage
		output  cli.Output
		asOf    string
		scope   reporting.Scope
	)
	cmd := &cobra.Command{
		Use: "report KEY", Short: "Compare the variants of an experiment", Args: cli.Needs("KEY"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error {
				if err := b.Syncer.SyncDue(cmd.Context(), b.Now()); err != nil {
					return err
				}
				r, err := analyse(cmd.Context(), b, args[0], asOf, scope)
				if err != nil {
					return err
				}
				return output.Report(cmd, r)
			})
		},
	}
	cli.StorageFlags(cmd.Flags(), &storage)
	cli.SourcesFlag(cmd.Flags(), &storage)
	output.ReportFlags(cmd.Flags())
	cmd.Flags().StringVar(&asOf, "as-of", "", "ignore events from this `time` on; a date means the end of that day")
	cmd.Flags().IntVar(&scope.Phase, "phase", 0, "the phase to report on (default: the latest)")
	cmd.Flags().StringArrayVar(&scope.By, "by", nil,
		"an `attribute` to break the report down by, or '*' to search all; may repeat")
	cli.NotFromEnvironment(cmd.Flags(), "by")
	return cmd
}

func analyse(ctx context.Context, b *app.Backend, key, asOf string, scope reporting.Scope) (*report.Report, error) {
	e, err := b.Catalog.View().Get(key)
	if err != nil {
		return nil, err
	}
	if scope.AsOf, err = reporting.ParseAsOf(asOf, e); err != nil {
		return nil, err
	}
	return b.Reporter.Analyse(ctx, e, scope)
}
