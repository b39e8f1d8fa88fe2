// Package cli holds what the two commands share: start-up, flags and output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

// Main runs a root command and exits.
func Main(root *cobra.Command) {
	engine.RunIfChild()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	root.Version = version()
	root.SilenceUsage, root.SilenceErrors = true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) }
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
		os.Exit(1)
	}
	os.Exit(0)
}

// applyEnvironment gives each flag that was not set the value of EVENHAND_NAME.
func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "EVENHAND_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !f.Changed && f.Name != "version" && f.Name != "help" && err == nil {
			if flags.Set(f.Name, value) != nil {
				err = fmt.Errorf("%s is not a valid %s", name, f.Value.Type())
			}
		}
	})
	return err
}

// Needs requires exactly the named arguments.
func Needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("missing %s; usage: %s", names[len(args)], cmd.UseLine())
		}
		if len(args) > len(names) {
			return fmt.Errorf("unexpected argument %q; usage: %s", args[len(names)], cmd.UseLine())
		}
		return nil
	}
}

// StorageFlags adds the flags that say where data lives.
func StorageFlags(flags *pflag.FlagSet, s *app.Storage) {
	flags.StringVar(&s.Data, "data", "evenhand-data", "`folder` for the store, the spool and the embedded ClickHouse")
	flags.StringVar(&s.ClickHouse, "clickhouse", "", "`DSN` of a ClickHouse server to use instead of the embedded one")
	flags.StringVar(&s.Cluster, "clickhouse-cluster", "", "`name` of the ClickHouse cluster to shard events over")
	flags.StringVar(&s.Redis, "redis", "", "`URL` of a Redis to use as the store instead of SQLite")
}

// WebhookFlags adds the flags of the daily job.
func WebhookFlags(flags *pflag.FlagSet, w *daily.Webhook) {
	flags.StringVar(&w.URL, "webhook", "", "post a Slack-compatible digest of each daily report to this `URL`")
	flags.StringVar(&w.ConsoleURL, "console-url", "", "the console's public `URL`, for a link in the digest")
}

// Output is where and how a command writes its result.
type Output struct {
	format formatFlag
	path   string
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

// Report writes a report.
func (o *Output) Report(cmd *cobra.Command, r *report.Report) error {
	return WriteTo(cmd, o.path, func(w io.Writer) error { return o.format.Write(w, r) })
}

// Result writes something other than a report: value as JSON, and otherwise the sections.
func (o *Output) Result(cmd *cobra.Command, value any, sections ...render.Section) error {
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
