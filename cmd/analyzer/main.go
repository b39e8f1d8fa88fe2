// Command analyzer compares the variants of experiments and files.
package main

import (
	"github.com/evenhand-ab/evenhand/internal/base/heap"
	"github.com/evenhand-ab/evenhand/internal/command/analyzer"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
)

func main() {
	heap.KeepTight()
	cli.Main(analyzer.Command())
}
