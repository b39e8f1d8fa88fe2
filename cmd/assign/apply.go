package main

import (
	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/apply"
	"github.com/evenhand-ab/evenhand/internal/cli"
)

func applyCommand() *cobra.Command {
	var options apply.Options
	cmd := &cobra.Command{
		Use: "apply FILE", Short: "Create or update experiments from a YAML or JSON file", Args: cli.Needs("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return apply.Run(cmd.Context(), args[0], options, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.URL, "url", "http://127.0.0.1:8080", "`address` of the service")
	cmd.Flags().BoolVar(&options.Start, "start", false, "also start the experiments that are drafts")
	return cmd
}
