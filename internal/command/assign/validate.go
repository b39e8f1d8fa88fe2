package assign

import (
	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/apply"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
)

func validateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "validate PATH...", Short: "Check definitions in files or folders, with no service", Args: cli.NeedsSome("PATH"),
		RunE: func(cmd *cobra.Command, args []string) error { return apply.Validate(args, cmd.OutOrStdout()) },
	}
}
