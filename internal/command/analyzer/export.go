package analyzer

import (
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/reports/export"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func exportCommand() *cobra.Command {
	var (
		storage    app.Storage
		request    = export.Request{Format: export.CSV}
		scope      reporting.Scope
		asOf, path string
	)
	cmd := &cobra.Command{
		Use:   "export KEY --rows " + strings.Join(export.Kinds, "|"),
		Short: "Write the rows that an experiment's report is made of",
		Args:  cli.Needs("KEY"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if path != "" && path != "-" {
				request.Format = strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), ".")
			}
			if request.Format != export.CSV && request.Format != export.Parquet {
				return errors.New("--out must end in .csv or .parquet")
			}
			if request.Check() != nil {
				return errors.New("give --rows " + known.Either(export.Kinds))
			}
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error {
				e, err := b.Catalog.View().Get(args[0])
				if err == nil {
					scope.AsOf, err = reporting.ParseAsOf(asOf, e)
				}
				if err != nil {
					return err
				}
				return writeWhole(cmd, path, func(w io.Writer) error { return b.Reporter.Export(cmd.Context(), w, e, scope, request) })
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Rows, "rows", "", "the `kind` of row: "+known.Either(export.Kinds))
	flags.StringVar(&path, "out", "", "write to this .csv or .parquet `file` instead of CSV to standard output")
	flags.StringVar(&asOf, "as-of", "", "ignore events from this `time` on; a date means the end of that day")
	flags.IntVar(&scope.Phase, "phase", 0, "the phase to export (default: the latest)")
	cli.NotFromEnvironment(flags, "rows")
	cli.StorageFlags(flags, &storage)
	return cmd
}

// writeWhole leaves no part of a file behind, which would pass for all of it.
func writeWhole(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(cmd.OutOrStdout())
	}
	file, err := renameio.NewPendingFile(path)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}
