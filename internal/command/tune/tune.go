// Package tune searches for the parameters under which a user's command scores best.
package tune

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/files/split"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/tuning"
)

// Options are the flags of analyzer tune.
type Options struct {
	tuning.Options
	SpaceFile, Journal string
	Command            []string
	Parallel           int
	Timeout            time.Duration
	// Rows is the file that Split divides, if any.
	Rows  string
	Split split.Options
}

// Trial is one point and how it went.
type Trial struct {
	Trial  int          `json:"trial"`
	Params tuning.Point `json:"params"`
	// Value is null for a trial that failed, and with splits the mean of Splits.
	Value   report.Number `json:"value"`
	Splits  []float64     `json:"splits,omitempty"`
	Error   string        `json:"error,omitempty"`
	Seconds float64       `json:"seconds"`
}

// Result is a finished search.
type Result struct {
	Best   Trial   `json:"best"`
	Trials []Trial `json:"trials"`
}

func (o *Options) check() error {
	switch {
	case len(o.Command) == 0:
		return errors.New("give the command to run after --, such as: -- python train.py")
	case o.Trials < 1 || o.Parallel < 1 || o.Timeout < 0:
		return errors.New("--trials and --parallel must be at least 1, and --timeout not negative")
	case (o.Rows == "") != (o.Split.Method == ""):
		return errors.New("give --rows and --validate together")
	}
	_, err := exec.LookPath(o.Command[0])
	return err
}

func readSpace(path string) (space tuning.Space, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	documents, err := strict.Documents(content)
	if err == nil && len(documents) != 1 {
		err = errors.New("it must hold one map from names to {min, max} or {choices}")
	}
	if err == nil {
		err = strict.Decode(documents[0], &space)
	}
	if err == nil {
		err = space.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return space, nil
}

// Run reports each trial to progress as it ends.
func Run(ctx context.Context, o Options, progress io.Writer) (*Result, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	space, err := readSpace(o.SpaceFile)
	if err != nil {
		return nil, err
	}
	s := search{Options: o, progress: progress}
	if s.searcher, err = tuning.New(space, o.Options); err != nil {
		return nil, err
	}
	cleanUp, err := s.writeSplits(ctx)
	defer cleanUp()
	if err != nil {
		return nil, err
	}
	var earlier []Trial
	if s.journal, earlier, err = openJournal(o, space); err != nil {
		return nil, err
	}
	defer s.journal.close()
	for _, t := range earlier {
		if err := s.record(t); err != nil {
			return nil, fmt.Errorf("%s: trial %d: %w", o.Journal, t.Trial, err)
		}
	}
	if len(earlier) > 0 {
		fmt.Fprintf(progress, "Resuming after %d trials.\n", len(earlier))
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	if s.result.Best.Trial == 0 {
		return nil, fmt.Errorf("all %d trials failed; the last: %s", len(s.result.Trials), s.result.Trials[len(s.result.Trials)-1].Error)
	}
	return &s.result, nil
}

type search struct {
	Options
	result   Result
	searcher *tuning.Searcher
	journal  *journal
	splits   []files
	progress io.Writer
}

func (s *search) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan Trial)
	for running := 0; ; running-- {
		for ctx.Err() == nil && running < s.Parallel && len(s.result.Trials)+running < s.Trials {
			point, more := s.searcher.Ask()
			if !more {
				break
			}
			running++
			go func() { done <- s.try(ctx, point) }()
		}
		if running == 0 {
			return cmp.Or(err, ctx.Err())
		}
		// A trial that was interrupted did not fail, so a resumed search may try it again.
		if t := <-done; ctx.Err() == nil || t.Error == "" {
			if err = cmp.Or(err, s.finish(t)); err != nil {
				cancel()
			}
		}
	}
}

func (s *search) finish(t Trial) error {
	t.Trial = len(s.result.Trials) + 1
	if err := s.record(t); err != nil {
		return err
	}
	outcome := fmt.Sprintf("%.6g (best %.6g)", t.Value, s.result.Best.Value)
	if t.Error != "" {
		outcome = "failed: " + t.Error
	}
	params, _ := json.Marshal(t.Params) // the command was given the same
	fmt.Fprintf(s.progress, "Trial %d of %d, %s: %s\n", t.Trial, s.Trials, params, outcome)
	return s.journal.append(t)
}

func (s *search) record(t Trial) error {
	s.result.Trials = append(s.result.Trials, t)
	if better := s.Minimize && t.Value < s.result.Best.Value || !s.Minimize && t.Value > s.result.Best.Value; better || s.result.Best.Trial == 0 && !math.IsNaN(float64(t.Value)) {
		s.result.Best = t
	}
	return s.searcher.Tell(tuning.Observation{Point: t.Params, Value: float64(t.Value)})
}
