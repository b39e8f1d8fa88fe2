// Command assign runs the assignment service, and manages its experiments.
package main

import (
	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
)

func main() {
	root := &cobra.Command{Use: "assign", Short: "Put units in experiments and log what happens to them"}
	root.AddCommand(serveCommand(), applyCommand(), validateCommand(), tokenCommand(), demoCommand(), doctorCommand())
	cli.Main(root)
}
