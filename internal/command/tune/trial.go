package tune

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/split"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/tuning"
)

// files are the two sides of one split, or empty without splits.
type files struct{ train, validation string }

// writeSplits gives every trial the same splits, so that trials differ only in their parameters.
func (s *search) writeSplits(ctx context.Context) (cleanUp func(), err error) {
	if s.Rows == "" {
		s.splits = []files{{}}
		return func() {}, nil
	}
	dir, err := os.MkdirTemp("", "evenhand-splits")
	cleanUp = func() { _ = os.RemoveAll(dir) }
	if err != nil {
		return cleanUp, err
	}
	s.Split.Seed = s.Seed
	f, err := split.Open(ctx, s.Rows, s.Split)
	if err != nil {
		return cleanUp, err
	}
	defer f.Close()
	for each := range f.Splits {
		train, validation, err := f.WriteFiles(ctx, dir, len(s.splits), each)
		if err != nil {
			return cleanUp, err
		}
		s.splits = append(s.splits, files{train, validation})
	}
	return cleanUp, nil
}

func (s *search) try(ctx context.Context, point tuning.Point) (t Trial) {
	began := time.Now()
	defer func() { t.Seconds = time.Since(began).Round(time.Millisecond).Seconds() }()
	var values []float64
	for _, f := range s.splits {
		value, err := s.runOnce(ctx, point, f)
		if err != nil {
			return Trial{Params: point, Value: report.Number(math.NaN()), Error: err.Error()}
		}
		values = append(values, value)
	}
	if t = (Trial{Params: point, Value: report.Number(stat.Mean(values, nil))}); s.Rows != "" {
		t.Splits = values
	}
	return t
}

func (s *search) runOnce(ctx context.Context, point tuning.Point, f files) (float64, error) {
	input, err := json.Marshal(point)
	if err != nil {
		return 0, err
	}
	if s.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.Timeout)
		defer cancel()
	}
	cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	if f.train != "" {
		cmd.Env = append(os.Environ(), "EVENHAND_TRAIN="+f.train, "EVENHAND_VALIDATION="+f.validation)
		for i, arg := range cmd.Args {
			cmd.Args[i] = strings.NewReplacer("{train}", f.train, "{validation}", f.validation).Replace(arg)
		}
	}
	var out, complaints tail
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(input, '\n')), &out, &complaints
	// In a group of its own, so that a timeout also ends the workers that it started.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	switch err := cmd.Run(); {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return 0, fmt.Errorf("it ran past the timeout of %s", s.Timeout)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return 0, fmt.Errorf("%w; its standard error ends with %.200q", err, complaints.lastLine())
	}
	value, err := strconv.ParseFloat(out.lastLine(), 64)
	if err != nil || !(math.Abs(value) <= event.MaxMagnitude) {
		return 0, fmt.Errorf("the last line that it printed must be a finite number, and was %.200q", out.lastLine())
	}
	return value, nil
}

// tail keeps only the end of what a command prints.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4096
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}

// lastLine takes a carriage return for a line's end too, as progress bars use it.
func (t tail) lastLine() string {
	text := strings.TrimSpace(string(t))
	return strings.TrimSpace(text[strings.LastIndexAny(text, "\r\n")+1:])
}
