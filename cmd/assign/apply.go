package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/apply"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

func applyCommand() *cobra.Command {
	var options apply.Options
	cmd := &cobra.Command{
		Use: "apply PATH", Short: "Create or update experiments from a YAML or JSON file, or a folder of them", Args: cli.Needs("PATH"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Token = access.FirstToken([]string{options.Token})
			return apply.Run(cmd.Context(), args[0], options, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.URL, "url", "http://127.0.0.1:8080", "`address` of the service")
	cmd.Flags().BoolVar(&options.Start, "start", false, "also start the experiments that are drafts")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "show the differences and change nothing")
	cmd.Flags().StringVar(&options.Token, "admin-token", "", "the service's admin `token`")
	cmd.Flags().StringVar(&options.Author, "author", os.Getenv("USER"), "the `name` to record in history")
	return cmd
}
