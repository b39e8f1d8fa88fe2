package analyzer

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

// storageCommand is a command of one argument that works on what is stored, and says what came of it.
func storageCommand(name, argument, short string, work func(*cobra.Command, *app.Backend, string) (string, error)) *cobra.Command {
	var storage app.Storage
	cmd := &cobra.Command{
		Use: name + " " + argument, Short: short, Args: cli.Needs(argument),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error {
				done, err := work(cmd, b, args[0])
				if err == nil {
					fmt.Fprintln(cmd.OutOrStdout(), done)
				}
				return err
			})
		},
	}
	cli.StorageFlags(cmd.Flags(), &storage)
	return cmd
}

func eraseCommand() *cobra.Command {
	var e app.Erasure
	cmd := storageCommand("erase", "UNIT", "Delete the events and sticky variants of one unit, and of the ids linked to it", func(cmd *cobra.Command, b *app.Backend, unit string) (string, error) {
		if err := event.CheckText("the unit", unit, true); err != nil {
			return "", err
		}
		e.Unit = unit
		err := b.Erase(cmd.Context(), &e)
		done := "Erased " + report.Plural(e.Rows, "row") + "."
		if e.DryRun {
			done = "This was a dry run. It would erase " + report.Plural(e.Rows, "row") + "."
		}
		if len(e.Linked) > 0 {
			done += fmt.Sprintf(" They include those of the linked ids %q.", e.Linked)
		}
		if len(e.Further) > 0 {
			done += fmt.Sprintf(" Links also led to %q, whose own events are kept; erase any that is the same person.", e.Further)
		}
		return done, err
	})
	cmd.Flags().BoolVar(&e.Alone, "alone", false, "keep the events of the ids that are linked to it")
	cmd.Flags().BoolVar(&e.DryRun, "dry-run", false, "say what would be erased, and change nothing")
	cli.NotFromEnvironment(cmd.Flags(), "dry-run")
	return cmd
}

func findUnitCommand() *cobra.Command {
	return storageCommand("find-unit", "HASH", "Print the id of a unit that a report names by its hash", func(cmd *cobra.Command, b *app.Backend, text string) (string, error) {
		hash, err := strconv.ParseUint(strings.TrimSuffix(text, "."), 16, 64)
		if err != nil {
			return "", fmt.Errorf("%.40q is not the 16 hexadecimal digits that dominant_unit gives", text)
		}
		var units []string
		err = b.Ledger.Read(cmd.Context(), func(s *ledger.Snapshot) (err error) {
			units, err = s.UnitsWithHash(cmd.Context(), hash)
			return err
		})
		if err == nil && len(units) == 0 {
			err = fmt.Errorf("no exposed unit has the hash %016x; it may have been erased", hash)
		}
		return strings.Join(units, "\n"), err
	})
}

func retainCommand() *cobra.Command {
	return storageCommand("retain", "AGE", "Delete events once they are AGE old, such as 400d; off keeps them", func(cmd *cobra.Command, b *app.Backend, text string) (string, error) {
		if text == "off" {
			return "Events are kept for good.", b.Ledger.Retain(cmd.Context(), 0)
		}
		var age experiments.Duration
		if err := age.UnmarshalJSON([]byte(strconv.Quote(text))); err != nil {
			return "", err
		}
		if time.Duration(age) < 24*time.Hour {
			return "", fmt.Errorf("%s is under a day; give days, such as 400d, or off", text) // 6m is minutes, not months
		}
		return "Events are deleted once they are " + age.String() + " old.",
			b.Ledger.Retain(cmd.Context(), time.Duration(age))
	})
}

func forgetNodeCommand() *cobra.Command {
	return storageCommand("forget-node", "NAME", "Stop waiting for a node whose spool is gone for good", func(cmd *cobra.Command, b *app.Backend, name string) (string, error) {
		return "Reports no longer wait for " + name + ".", ingest.Forget(cmd.Context(), b.Ledger, name)
	})
}

func acceptLossCommand() *cobra.Command {
	var phase int
	cmd := storageCommand("accept-loss", "KEY", "Let an experiment's verdict go on without the events that it has lost", func(cmd *cobra.Command, b *app.Backend, key string) (string, error) {
		r, err := analyse(cmd.Context(), b, key, "", reporting.Scope{Phase: phase})
		if err != nil || len(r.Losses) == 0 {
			return key + " has lost no events, so there is nothing to accept.", err
		}
		lines := []string{fmt.Sprintf("Accepted, for phase %d of %s:", r.Phase, key)}
		for _, l := range r.Losses {
			lines = append(lines, "  "+render.Printable(l.Message))
		}
		lines = append(lines, "Reports go on telling of this, and a further loss holds the verdict back again.")
		return strings.Join(lines, "\n"), b.Reporter.Archive.Accept(cmd.Context(), r)
	})
	cmd.Flags().IntVar(&phase, "phase", 0, "the phase whose losses to accept (default: the latest)")
	return cmd
}

func adoptWarehouseCommand() *cobra.Command {
	storage := app.Storage{Adopting: true}
	cmd := &cobra.Command{
		Use: "adopt-warehouse", Short: "Go on with this ClickHouse, when the store's own is gone for good", Args: cli.Needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withBackend(cmd.Context(), storage, func(b *app.Backend) error {
				err := b.Warehouse.Ready(cmd.Context())
				if err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "The store now uses %s. Reports warn of any events that it lacks.\n", b.Warehouse.Place())
				}
				return err
			})
		},
	}
	cli.StorageFlags(cmd.Flags(), &storage)
	return cmd
}

func moveCommand() *cobra.Command {
	var storage app.Storage
	cmd := &cobra.Command{
		Use: "move", Short: "Copy the experiments, reports and events in --data to --redis and --clickhouse", Args: cli.Needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if storage.Redis == "" || storage.ClickHouse == "" {
				return errors.New("give the destination with --redis and --clickhouse")
			}
			return withBackend(cmd.Context(), app.Storage{Data: storage.Data}, func(from *app.Backend) error {
				return withBackend(cmd.Context(), storage, func(to *app.Backend) error {
					events, err := from.MoveTo(cmd.Context(), to)
					if err == nil {
						fmt.Fprintf(cmd.OutOrStdout(), "Copied %s and %s. %s still holds them too.\n", report.Plural(len(from.Catalog.View().All), "experiment"), report.Plural(events, "event"), storage.Data)
					}
					return err
				})
			})
		},
	}
	cli.StorageFlags(cmd.Flags(), &storage)
	return cmd
}
