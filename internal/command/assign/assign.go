// Package assign has the subcommands of assign: their flags, and what each calls.
package assign

import "github.com/spf13/cobra"

// Command returns a new assign command, for one call of cli.Run.
func Command() *cobra.Command {
	root := &cobra.Command{Use: "assign", Short: "Put units in experiments and log what happens to them"}
	root.AddCommand(
		serveCommand(), demoCommand(), doctorCommand(), tokenCommand(),
		applyCommand(), validateCommand(),
	)
	return root
}
