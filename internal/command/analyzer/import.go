package analyzer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func importCommand() *cobra.Command {
	var (
		storage app.Storage
		request importer.Request
		service upload
		format  string
	)
	cmd := &cobra.Command{
		Use: "import FILE|FOLDER... --type exposure|prediction|outcome|alias|profile", Short: "Store the rows of files as events",
		Args: cli.NeedsSome("FILE"),
		Example: "  analyzer import scores.parquet --type prediction --experiment fraud-v2 --column unit=user_id\n" +
			"  analyzer import chargebacks.csv --type outcome --name chargeback --column request=tx --column value=label",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := request.Check(); err != nil {
				return err
			}
			if format != "text" && format != "json" {
				return errors.New("--format must be text or json")
			}
			paths, err := importer.Files(args)
			if err != nil {
				return err
			}
			var summary *importer.Summary
			if request.Table.Progress = cmd.ErrOrStderr(); service.url != "" {
				summary, err = service.send(cmd.Context(), paths)
			} else {
				err = withBackend(cmd.Context(), storage, func(b *app.Backend) (err error) {
					to := importer.Destination{
						View: b.Catalog.View(), Ledger: b.Ledger, Writer: "analyzer import", Settle: b.Reporter.Settle,
					}
					summary, err = importer.Import(cmd.Context(), to, request, paths...)
					return err
				})
			}
			if summary == nil {
				return err
			}
			return errors.Join(writeImportSummary(cmd.OutOrStdout(), summary, format), err)
		},
	}
	flags := cmd.Flags()
	request.Flags(flags)
	service.forward(flags)
	flags.StringVar(&format, "format", "text", "the summary's `format`: text or json")
	flags.StringVar(&service.url, "url", "", "send the files to the service at this `address`, instead of opening its storage")
	flags.StringVar(&service.token, "admin-token", "", "that service's admin `token`")
	cli.NotFromEnvironment(flags, "url", "replace")
	cli.StorageFlags(flags, &storage)
	return cmd
}

func writeImportSummary(out io.Writer, summary *importer.Summary, format string) error {
	if format == "text" {
		_, err := fmt.Fprint(out, summary)
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(summary)
}
