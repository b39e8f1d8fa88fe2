// Package cli holds what the two commands share: start-up, flags and output.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
)

// Main runs a root command as the whole of a process, and exits.
func Main(root *cobra.Command) {
	engine.RunIfChild()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if Run(ctx, root, os.Args[1:]) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// Run runs a root command with the given arguments. If the command fails, Run prints the error and returns it.
// Output goes to the root's writers, which are by default those of the process.
func Run(ctx context.Context, root *cobra.Command, args []string) error {
	root.Version = version()
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) }
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read the arguments of the process
	err := root.ExecuteContext(ctx)
	if err != nil {
		fmt.Fprintf(root.ErrOrStderr(), "%s: %v\n", root.Name(), err)
	}
	return err
}
