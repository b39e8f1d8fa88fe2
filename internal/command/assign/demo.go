package assign

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/command/demo"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func demoCommand() *cobra.Command {
	var (
		config app.ServiceConfig
		output cli.Output
		exit   bool
		design string
	)
	cmd := &cobra.Command{
		Use: "demo", Short: "Compare two fraud models on simulated traffic, and keep serving", Args: cli.Needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, comparison, err := demo.Run(cmd.Context(), config, design, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if err := output.Report(cmd, comparison); err != nil || exit {
				return errors.Join(err, service.Close())
			}
			fmt.Fprintf(cmd.ErrOrStderr(),
				"\nThe console, with every daily report, is at %s (Ctrl-C stops it).\n", service.URL)
			return service.Wait(cmd.Context())
		},
	}
	serviceFlags(cmd.Flags(), &config)
	output.ReportFlags(cmd.Flags())
	cmd.Flags().StringVar(&design, "design", "", "show another `design`: shadow (the first stage alone), "+
		"watch (on to a decay after the rollout), "+
		"cluster (prices by city), switchback (dispatch by hour) or interleaving (search)")
	cmd.Flags().BoolVar(&exit, "exit", false, "stop after printing the comparison")
	return cmd
}
