package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func importCommand() *cobra.Command {
	var (
		storage      app.Storage
		request      = importer.Request{Columns: map[string]string{}}
		kind, format string
		value        float64
	)
	cmd := &cobra.Command{
		Use: "import FILE --type exposure|prediction|outcome", Short: "Store the rows of a file as events", Args: cli.Needs("FILE"),
		Example: "  analyzer import scores.parquet --type prediction --experiment fraud-v2 --column unit=user_id\n" +
			"  analyzer import chargebacks.csv --type outcome --name chargeback --column request=tx --column value=label",
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Path, request.Type, request.Table.Progress = args[0], event.ParseType(kind), cmd.ErrOrStderr()
			if request.Type == 0 || request.Type == event.Loss {
				return errors.New("--type must be exposure, prediction or outcome")
			}
			if format != "text" && format != "json" {
				return errors.New("--format must be text or json")
			}
			if cmd.Flags().Changed("value") {
				request.Value = &value
			}
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error {
				summary, err := importer.Import(cmd.Context(), importer.Destination{View: b.Catalog.View(), Writer: b.Writer("analyzer import"), Settle: b.Reporter.Settle}, request)
				if err != nil {
					return err
				}
				return writeImportSummary(cmd.OutOrStdout(), summary, format)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&kind, "type", "", "the `kind` of event in each row: exposure, prediction or outcome")
	flags.StringVar(&request.Experiment, "experiment", "", "the experiment's `key`; for outcomes, the one whose predictions, task and time zone apply")
	flags.StringVar(&request.Name, "name", "", "the `outcome` that the rows record")
	flags.Func("column", "take a field or segment from a column of another name, as `FIELD=HEADER`; FIELD= leaves a column out", func(text string) error {
		return mapColumn(request.Columns, text)
	})
	flags.StringVar(&request.Time, "time", "", "the `time` of rows that have none")
	flags.Float64Var(&value, "value", 0, "the `value` of every outcome, for a file with no value column")
	flags.StringVar(&format, "format", "text", "the summary's `format`: text or json")
	request.Table.Flags(flags)
	cli.StorageFlags(flags, &storage)
	return cmd
}

func mapColumn(columns map[string]string, text string) error {
	field, header, found := strings.Cut(text, "=")
	if !found {
		return errors.New("must be FIELD=HEADER, such as unit=user_id")
	}
	if _, repeated := columns[field]; repeated {
		return fmt.Errorf("%s already has a column", field)
	}
	columns[field] = header
	return nil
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
