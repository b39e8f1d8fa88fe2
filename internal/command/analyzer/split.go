package analyzer

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/files/split"
)

func splitFlags(f *pflag.FlagSet, o *split.Options) {
	f.StringVar(&o.Unit, "unit", "", "the `column` whose rows must stay on one side (default: each row)")
	f.StringVar(&o.Stratify, "stratify", "", "the `column` whose classes each side gets its share of")
	o.Table.Flags(f)
}

func splitCommand() *cobra.Command {
	var (
		o                 split.Options
		format, out, into string
	)
	cmd := &cobra.Command{
		Use: "split FILE", Short: "Divide a file's rows for validation, never splitting a unit", Args: cli.Needs("FILE"),
		Example: "  analyzer split rows.csv --method kfold:10 --unit user --stratify label --out folds.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			write := map[string]func(*split.File, io.Writer) error{
				"text": (*split.File).WriteCSV, "csv": (*split.File).WriteCSV, "json": (*split.File).WriteJSON,
			}[format]
			if write == nil {
				return fmt.Errorf("--format %q is not csv or json", format)
			}
			f, err := split.Open(cmd.Context(), args[0], o)
			if err != nil {
				return err
			}
			defer f.Close()
			for _, note := range f.Notes() {
				fmt.Fprintln(cmd.ErrOrStderr(), note)
			}
			if into != "" {
				return writeSplitFiles(cmd.Context(), f, into, cmd.OutOrStdout())
			}
			return cli.WriteTo(cmd, out, func(w io.Writer) error { return write(f, w) })
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.Method, "method", "", "holdout:0.3, kfold:10, loo or bootstrap:200")
	f.Uint64Var(&o.Seed, "seed", 0, "the same seed gives the same splits")
	f.StringVar(&format, "format", "csv", "csv or json")
	f.StringVar(&out, "out", "", "write to this `file` instead of standard output")
	f.StringVar(&into, "into", "", "write each split's rows as train-N.csv and test-N.csv in this `folder`")
	splitFlags(f, &o)
	_ = cmd.MarkFlagRequired("method") // the flag exists
	cmd.MarkFlagsMutuallyExclusive("out", "into")
	return cmd
}

func writeSplitFiles(ctx context.Context, f *split.File, dir string, out io.Writer) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	number := 0
	for s := range f.Splits {
		train, test, err := f.WriteFiles(ctx, dir, number, s)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\t%s\n", train, test)
		number++
	}
	return nil
}
