// Command assign runs the assignment service, and manages its experiments.
package main

import (
	"github.com/evenhand-ab/evenhand/internal/command/assign"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
)

func main() {
	cli.Main(assign.Command())
}
