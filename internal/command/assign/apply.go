package assign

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
		Use: "apply PATH...", Short: "Create or update experiments from YAML or JSON files, or folders of them", Args: cli.NeedsSome("PATH"),
		Long: "Create or update experiments. Only the fields that a file has changed since it was last applied are written, so a ramp made in the console stays.",
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Token = access.FirstToken([]string{options.Token})
			return apply.Run(cmd.Context(), args, options, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.URL, "url", "http://127.0.0.1:8080", "`address` of the service")
	cmd.Flags().BoolVar(&options.Start, "start", false, "also start the experiments that are drafts")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "show the differences and change nothing")
	cmd.Flags().StringVar(&options.Token, "admin-token", "", "the `token` of an editor or an admin")
	cmd.Flags().BoolVar(&options.Force, "force", false, "take the file's value for a field that was changed in the service too")
	cli.NotFromEnvironment(cmd.Flags(), "force")
	cmd.Flags().StringVar(&options.Author, "author", os.Getenv("USER"), "the `name` to record in history, unless the token is a named user's")
	return cmd
}
