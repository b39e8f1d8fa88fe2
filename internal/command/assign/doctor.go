package assign

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func doctorCommand() *cobra.Command {
	var storage app.Storage
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check an installation, and say what to do", Args: cli.Needs(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			for _, f := range app.Examine(cmd.Context(), storage) {
				fmt.Fprintf(cmd.OutOrStdout(), "%-5s  %-10s  %s\n", f.Level, f.Subject, render.Printable(f.Message))
				if f.Level == checkup.Fault {
					err = errors.New("the installation has a fault")
				}
			}
			return err
		},
	}
	cli.StorageFlags(cmd.Flags(), &storage)
	return cmd
}
