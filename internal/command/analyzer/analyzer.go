// Package analyzer has the subcommands of analyzer: their flags, and what each calls.
package analyzer

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/server/app"
)

// Command returns a new analyzer command, for one call of cli.Run.
func Command() *cobra.Command {
	root := &cobra.Command{Use: "analyzer", Short: "Compare models and variants, with honest intervals"}
	root.AddCommand(
		reportCommand(), dailyCommand(), exportCommand(), powerCommand(),
		compareCommand(), detectCommand(), splitCommand(), tuneCommand(),
		importCommand(), syncCommand(), retractCommand(), eraseCommand(), retainCommand(),
		findUnitCommand(), acceptLossCommand(), adoptWarehouseCommand(), moveCommand(),
		forgetNodeCommand(), forgetSourceCommand(),
	)
	return root
}

// withBackend opens the storage of an installation that exists, and closes it after the work.
func withBackend(ctx context.Context, storage app.Storage, work func(*app.Backend) error) error {
	backend, err := app.OpenExisting(ctx, storage)
	if err != nil {
		return err
	}
	return errors.Join(work(backend), backend.Close())
}
