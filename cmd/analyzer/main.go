// Command analyzer compares the variants of experiments and files.
package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/base/heap"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func main() {
	heap.KeepTight()
	root := &cobra.Command{Use: "analyzer", Short: "Compare models and variants, with honest intervals"}
	root.AddCommand(reportCommand(), dailyCommand(), compareCommand(), importCommand(), syncCommand(), exportCommand(), retractCommand(), detectCommand(), splitCommand(), powerCommand(), tuneCommand())
	root.AddCommand(findUnitCommand(), acceptLossCommand(), adoptWarehouseCommand(), eraseCommand(), retainCommand(), moveCommand(), forgetNodeCommand(), forgetSourceCommand())
	cli.Main(root)
}

func withBackend(ctx context.Context, storage app.Storage, work func(*app.Backend) error) error {
	backend, err := app.OpenExisting(ctx, storage)
	if err != nil {
		return err
	}
	return errors.Join(work(backend), backend.Close())
}
