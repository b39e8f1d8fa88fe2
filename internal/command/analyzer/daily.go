package analyzer

import (
	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func dailyCommand() *cobra.Command {
	var (
		storage app.Storage
		webhook daily.Webhook
		once    bool
	)
	cmd := &cobra.Command{
		Use: "daily", Short: "Store a report on each experiment after each of its days", Args: cli.Needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := webhook.Check(); err != nil {
				return err
			}
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error {
				if once {
					return b.Daily(webhook).Once(cmd.Context())
				}
				b.Daily(webhook).Run(cmd.Context())
				return nil
			})
		},
	}
	cli.StorageFlags(cmd.Flags(), &storage)
	cli.SourcesFlag(cmd.Flags(), &storage)
	cli.WebhookFlags(cmd.Flags(), &webhook)
	cmd.Flags().BoolVar(&once, "once", false, "make the reports that are due and exit, as for cron")
	return cmd
}
