package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Output is where and how a command writes its result.
type Output struct {
	format formatFlag
	path   string
	full   bool
}

type formatFlag struct{ render.Format }

func (f *formatFlag) String() string { return f.Name }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(name string) (err error) {
	f.Format, err = render.ByName(name)
	return err
}

// Flags adds --format and --out.
func (o *Output) Flags(flags *pflag.FlagSet) {
	_ = o.format.Set("text") // always a format
	flags.Var(&o.format, "format", "one of "+render.Names())
	flags.StringVar(&o.path, "out", "", "write to this `file` instead of standard output")
}

// ReportFlags adds --full too.
func (o *Output) ReportFlags(flags *pflag.FlagSet) {
	o.Flags(flags)
	flags.BoolVar(&o.full, "full", false, "in text and Markdown, show every metric and section")
}

// Report writes a report.
func (o *Output) Report(cmd *cobra.Command, r *report.Report) error {
	o.format.Full = o.full
	return WriteTo(cmd, o.path, func(w io.Writer) error { return o.format.Write(w, r) })
}

// Result writes something other than a report: value as JSON, and otherwise the sections.
func (o *Output) Result(cmd *cobra.Command, value any, sections ...document.Section) error {
	return WriteTo(cmd, o.path, func(w io.Writer) error { return o.format.WriteResult(w, value, sections) })
}

// WriteTo writes to the file at path, or to standard output if there is none.
func WriteTo(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(cmd.OutOrStdout())
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
