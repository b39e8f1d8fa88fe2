package analyzer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/command/tune"
	"github.com/evenhand-ab/evenhand/internal/reports/document"
)

func tuneCommand() *cobra.Command {
	var (
		o      tune.Options
		output cli.Output
	)
	cmd := &cobra.Command{
		Use: "tune --space FILE [flags] -- COMMAND...", Short: "Search for the parameters under which a command scores best",
		Long: "Search for the parameters under which a command scores best. The command gets them as a JSON\nobject on standard input, and the last line that it prints is its score.",
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Command = args
			result, err := tune.Run(cmd.Context(), o, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return output.Result(cmd, result, tuneSection(result))
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.SpaceFile, "space", "", "a YAML or JSON `file` that maps names to {min, max, log, integer} or {choices}")
	f.StringVar((*string)(&o.Method), "method", "bayes", "grid, random or bayes")
	f.IntVar(&o.Trials, "trials", 30, "how many points to try, counting those in the journal")
	f.BoolVar(&o.Minimize, "minimize", false, "a lower score is better")
	f.Uint64Var(&o.Seed, "seed", 0, "the same seed gives the same search and splits")
	f.StringVar(&o.Journal, "journal", "", "record trials in this `file`, and resume from it")
	f.IntVar(&o.Parallel, "parallel", 1, "how many trials run at once")
	f.DurationVar(&o.Timeout, "timeout", 0, "fail a run of the command that takes longer (default: no limit)")
	f.StringVar(&o.Rows, "rows", "", "a `file` of rows to split; the command gets {train} and {validation}")
	f.StringVar(&o.Split.Method, "validate", "", "holdout:0.3, kfold:10, loo or bootstrap:200")
	splitFlags(f, &o.Split)
	output.Flags(f)
	_ = cmd.MarkFlagRequired("space") // the flag exists
	return cmd
}

func tuneSection(r *tune.Result) document.Section {
	params, _ := json.Marshal(r.Best.Params) // the command was given the same
	names := slices.Sorted(maps.Keys(r.Best.Params))
	s := document.Section{
		Title: fmt.Sprintf("Best: %.6g, in trial %d", r.Best.Value, r.Best.Trial),
		Lines: []string{strings.ReplaceAll(string(params), `,"`, `, "`)},
		Table: document.NewTable(append([]string{"trial", "value"}, names...)...),
	}
	for _, t := range r.Trials {
		cells := []document.Cell{document.Text(strconv.Itoa(t.Trial)), document.Figure(t.Value)}
		for _, name := range names {
			cells = append(cells, document.Parameter(t.Params[name]))
		}
		s.Table.Add(cells...)
	}
	return s
}
