package tune

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/evenhand-ab/evenhand/tuning"
)

// heading is a journal's first line: all that gives its values their meaning. Each further line is a Trial.
type heading struct {
	Format   int          `json:"format"`
	Space    tuning.Space `json:"space"`
	Minimize bool         `json:"minimize"`
	Command  []string     `json:"command"`
	// Splits holds the flags that decide the splits, where there are any.
	Splits []any `json:"splits,omitempty"`
}

// journal is nil when none is kept.
type journal struct{ file *os.File }

func openJournal(o Options, space tuning.Space) (*journal, []Trial, error) {
	if o.Journal == "" {
		return nil, nil, nil
	}
	file, err := os.OpenFile(o.Journal, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, nil, err
	}
	h := heading{Format: 1, Space: space, Minimize: o.Minimize, Command: o.Command}
	if o.Rows != "" {
		h.Splits = []any{o.Rows, o.Split.Method, o.Split.Unit, o.Split.Stratify, o.Seed}
	}
	j := &journal{file}
	trials, err := j.resume(h)
	if err != nil {
		j.close()
		return nil, nil, fmt.Errorf("the journal %s: %w", o.Journal, err)
	}
	return j, trials, nil
}

func (j *journal) resume(h heading) (trials []Trial, err error) {
	if syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, errors.New("another search is writing to it")
	}
	content, err := io.ReadAll(j.file)
	if err != nil {
		return nil, err
	}
	if len(content) == 0 {
		return nil, j.append(h)
	}
	wanted, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	first, rest, whole := bytes.Cut(content, []byte("\n"))
	if !whole || !bytes.Equal(bytes.TrimSpace(first), wanted) {
		return nil, errors.New("it is not from a search with this space, command, direction and splits; name a new file")
	}
	// A kill may have cut the last line short.
	torn := len(rest) - (bytes.LastIndexByte(rest, '\n') + 1)
	for line := range bytes.Lines(rest[:len(rest)-torn]) {
		var t Trial
		if err := json.Unmarshal(line, &t); err != nil {
			return nil, fmt.Errorf("line %d: %w", len(trials)+2, err)
		}
		trials = append(trials, t)
	}
	return trials, j.file.Truncate(int64(len(content) - torn))
}

func (j *journal) append(entry any) error {
	if j == nil {
		return nil
	}
	return errors.Join(json.NewEncoder(j.file).Encode(entry), j.file.Sync())
}

func (j *journal) close() {
	if j != nil {
		_ = j.file.Close() // every line was synced
	}
}
