package analyzer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

func syncCommand() *cobra.Command {
	var (
		storage app.Storage
		options sources.Options
	)
	cmd := &cobra.Command{
		Use: "sync [SOURCE]... --sources FILE", Short: "Read events from the declared databases and files, all of them or those that are named",
		RunE: func(cmd *cobra.Command, names []string) error {
			if storage.Sources == "" {
				return errors.New("give --sources the file that declares them")
			}
			if options.Progress = cmd.ErrOrStderr(); options.AcceptDrop && len(names) == 0 {
				return errors.New("--accept-drop needs the name of the source whose drop is meant")
			}
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error { return syncSources(cmd, b, names, options) })
		},
	}
	flags := cmd.Flags()
	cli.StorageFlags(flags, &storage)
	cli.SourcesFlag(flags, &storage)
	flags.BoolVar(&options.DryRun, "dry-run", false, "read each source and say what it gives, but store nothing")
	flags.BoolVar(&options.Full, "full", false, "read all of a source that has a look_back")
	flags.BoolVar(&options.AcceptDrop, "accept-drop", false, "go on although a source has lost over half its rows")
	cli.NotFromEnvironment(flags, "dry-run", "accept-drop")
	return cmd
}

// syncSources goes on past one that fails.
func syncSources(cmd *cobra.Command, b *app.Backend, names []string, o sources.Options) error {
	ctx := cmd.Context()
	for _, name := range names {
		if _, err := b.Syncer.Find(name); err != nil {
			return err
		}
	}
	if _, err := b.Reporter.Settle(ctx, b.Now()); err != nil { // for the exposures that units are matched with
		return err
	}
	if !o.DryRun { // so that reports miss those that are not named
		if err := b.Syncer.Declare(ctx); err != nil {
			return err
		}
	}
	var failures []error
	for _, source := range b.Syncer.Sources {
		if len(names) > 0 && !slices.Contains(names, source.Name) || ctx.Err() != nil {
			continue
		}
		summary, err := b.Syncer.Sync(ctx, &source, o)
		if failures = append(failures, err); err == nil {
			for line := range strings.Lines(summary.String()) {
				fmt.Fprintln(cmd.OutOrStdout(), render.Printable(strings.TrimSuffix(line, "\n")))
			}
		}
	}
	stored, err := synced.States(ctx, b.Store)
	for _, s := range stored {
		if _, undeclared := b.Syncer.Find(s.Name); undeclared != nil && len(names) == 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "Warning: reports also read the source %s, which this file does not declare. If it is gone or renamed, run: analyzer forget-source %[1]s\n", s.Name)
		}
	}
	return errors.Join(append(failures, err)...)
}

func forgetSourceCommand() *cobra.Command {
	return storageCommand("forget-source", "NAME", "Delete the events of a source that is no longer declared", func(cmd *cobra.Command, b *app.Backend, name string) (string, error) {
		return "Reports no longer read " + name + ". If a --sources file still declares it, it will come back.", b.Syncer.Forget(cmd.Context(), name)
	})
}
