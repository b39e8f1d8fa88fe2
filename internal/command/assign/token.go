package assign

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

func tokenCommand() *cobra.Command {
	var roleName, path string
	cmd := &cobra.Command{
		Use: "token NAME --role ROLE --users FILE", Short: "Add a user, and print the new token", Args: cli.Needs("NAME"),
		Long: "Add a user to the file that assign serve --users reads. The file keeps only a hash, so the token is shown this once.",
		RunE: func(cmd *cobra.Command, args []string) error {
			role, err := access.ParseRole(roleName)
			if err != nil {
				return fmt.Errorf("--role: %w", err)
			}
			token, err := access.AddUser(path, args[0], role)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&roleName, "role", "", "the user's `role`: viewer, editor, admin, sdk or browser")
	cmd.Flags().StringVar(&path, "users", "", "the `file` of users; it is created if there is none")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("role"), cmd.MarkFlagRequired("users")))
	return cmd
}
