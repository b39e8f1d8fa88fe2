// Package sources reads events from the databases and files in which a team already keeps them.
package sources

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
	"github.com/evenhand-ab/evenhand/internal/files/setting"
)

const (
	filesKind      = "files"
	day            = 24 * time.Hour
	defaultTimeout = 30 * time.Minute
	maxFileBytes   = 1 << 20
)

// Source is one as it is declared.
type Source struct {
	Name string `json:"name"`
	Kind string `json:"kind"`

	DSNEnv   string               `json:"dsn_env"`
	Query    string               `json:"query"`
	LookBack experiments.Duration `json:"look_back"`

	Path     string `json:"path"`
	Endpoint string `json:"endpoint"`
	Region   string `json:"region"`

	Type            string            `json:"type"`
	Outcome         string            `json:"outcome"`
	Experiment      string            `json:"experiment"`
	Columns         map[string]string `json:"columns"`
	Attributes      []string          `json:"attributes"`
	ClassScores     []string          `json:"class_scores"`
	Sheet           string            `json:"sheet"`
	Value           *float64          `json:"value"`
	Time            string            `json:"time"`
	SkipMissingUnit bool              `json:"skip_missing_unit"`
	Timezone        string            `json:"timezone"`
	Delimiter       string            `json:"delimiter"`
	Decimal         string            `json:"decimal"`
	DateOrder       string            `json:"date_order"`
	HeaderLine      int               `json:"header_line"`

	Every   experiments.Duration `json:"every"`
	Timeout experiments.Duration `json:"timeout"`

	// folder is that of the file which declares it.
	folder string
}

// ReadFile returns the sources that a file declares, those of exposures first. An empty path declares none.
func ReadFile(path string) ([]Source, error) {
	if path == "" {
		return nil, nil
	}
	sources, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// The others are matched with what these hold.
	order := []string{"exposure", "alias", "prediction", "profile", "outcome"}
	slices.SortStableFunc(sources, func(a, b Source) int { return slices.Index(order, a.Type) - slices.Index(order, b.Type) })
	return sources, nil
}

func readFile(path string) (sources []Source, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, errors.New("is over 1 MiB, so it is no list of sources")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	documents, err := strict.Documents(text)
	for i := 0; i < len(documents) && err == nil; i++ {
		var file struct {
			Sources []Source `json:"sources"`
		}
		err = strict.Decode(documents[i], &file)
		sources = append(sources, file.Sources...)
	}
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, errors.New("declares no source; list them under sources")
	}
	for i := range sources {
		s := &sources[i]
		if s.folder = filepath.Dir(path); !validName.MatchString(s.Name) {
			return nil, fmt.Errorf("sources[%d].name: must be 1 to 64 letters, digits, _ and -", i)
		}
		if slices.ContainsFunc(sources[:i], func(other Source) bool { return other.Name == s.Name }) {
			return nil, fmt.Errorf("two sources are named %s", s.Name)
		}
		if err := s.check(); err != nil {
			return nil, fmt.Errorf("source %s: %w", s.Name, err)
		}
	}
	return sources, nil
}

var (
	validName     = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)
	validVariable = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

func (s *Source) check() error {
	if _, err := s.request(); err != nil {
		return err
	}
	switch every := time.Duration(s.Every); {
	case every != 0 && (every < time.Minute || every > day):
		return errors.New("every must be from 1m to 1d")
	case s.Timeout < 0 || s.LookBack < 0:
		return errors.New("timeout and look_back cannot be negative")
	case s.Kind == filesKind:
		return s.checkFiles()
	case dialects[s.Kind] == nil:
		return fmt.Errorf("kind must be %s or %s", strings.Join(slices.Sorted(maps.Keys(dialects)), ", "), filesKind)
	}
	return s.checkDatabase()
}

// request says how to read its rows, in the terms of an import.
func (s *Source) request() (r importer.Request, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	r.Table.Flags(flags)
	r.Table.Spelling = setting.AsFields
	r.Type, r.Name, r.Experiment = event.ParseType(s.Type), s.Outcome, s.Experiment
	r.Columns, r.Attributes, r.Value, r.Time, r.SkipMissingUnit = s.Columns, s.Attributes, s.Value, s.Time, s.SkipMissingUnit
	r.ClassScores = s.ClassScores
	for _, given := range []struct {
		setting setting.Setting
		value   string
	}{
		{setting.Timezone, cmp.Or(s.Timezone, "UTC")},
		{setting.Delimiter, s.Delimiter},
		{setting.Decimal, s.Decimal},
		{setting.DateOrder, s.DateOrder},
		{setting.HeaderLine, strconv.Itoa(s.HeaderLine)},
		{setting.Sheet, s.Sheet},
	} {
		if given.value == "" {
			continue
		}
		if err := flags.Lookup(given.setting.Flag()).Value.Set(given.value); err != nil {
			return r, fmt.Errorf("%s: %w", setting.AsFields.Name(given.setting), err)
		}
	}
	if strings.EqualFold(s.Timezone, "local") {
		return r, errors.New("timezone must name a zone, such as Europe/Berlin")
	}
	return r, r.Check()
}

// of is the experiment or outcome of all its rows, or empty.
func (s *Source) of() string {
	switch event.ParseType(s.Type).NameField() {
	case "name":
		return s.Outcome
	case "experiment":
		return s.Experiment
	}
	return ""
}

func (s *Source) timeout() time.Duration { return cmp.Or(time.Duration(s.Timeout), defaultTimeout) }

// digest changes when the source's rows may.
func (s *Source) digest() string {
	reading := *s
	reading.Every, reading.Timeout = 0, 0
	return digestOf(reading)
}

// experimentsDigest changes when experiments would have its rows read otherwise.
func (s *Source) experimentsDigest(all []experiments.Experiment) string {
	var asked []any
	for _, e := range all {
		if event.ParseType(s.Type).NameField() == "experiment" && cmp.Or(s.Experiment, e.Key) == e.Key {
			if asked = append(asked, e.Key, e.Segments); e.Model != nil {
				asked = append(asked, e.Model.Task)
			}
		}
	}
	return digestOf(asked)
}

func digestOf(value any) string {
	text, _ := json.Marshal(value) // it was read from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}
