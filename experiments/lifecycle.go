package experiments

import (
	"cmp"
	"slices"
	"time"
)

// Status is where an experiment stands in its life.
type Status string

// The statuses. A scheduled experiment is Running, with a phase that starts in the future.
const (
	Draft    Status = "draft"
	Running  Status = "running"
	Paused   Status = "paused"
	Stopped  Status = "stopped"
	Archived Status = "archived"
)

// Experiment is a valid definition, with its defaults written out, and its state.
// Its methods return a changed copy with the next version, or an *Error.
type Experiment struct {
	Definition
	Status  Status `json:"status"`
	Version int    `json:"version"`
	// Phase is the number of the latest phase, or 0 before the start.
	Phase  int     `json:"phase"`
	Phases []Phase `json:"phases"`
	// Winner is the variant that a stopped experiment rolls out.
	Winner string `json:"winner,omitempty"`
}

// Phase is one randomisation of an experiment. Each phase is analysed alone.
type Phase struct {
	Phase int       `json:"phase"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	// EndedElsewhere marks an End that was recorded afterwards.
	EndedElsewhere bool      `json:"ended_elsewhere,omitempty"`
	Variants       []Variant `json:"variants"`
	Pauses         []Pause   `json:"pauses,omitempty"`
	// Method is empty in a phase that the first release opened, which is Sequential.
	Method Method `json:"method,omitempty"`
	// AdjustsByDefault gives DefaultHistory to the metrics that name none. A phase that opened without it stays so.
	AdjustsByDefault bool `json:"adjusts_by_default,omitempty"`
	// Watched is set in the phase that StopAndWatch opens.
	Watched *Watched `json:"watch,omitempty"`
	// Ramps holds the traffic that the phase opened with, and each change of it.
	// The first release stored none, and the service fills them in from the history.
	Ramps []Ramp `json:"ramps,omitempty"`
	// Periods is empty until the first Reweight. From then on it has the weights, and Variants those that the definition gives.
	Periods []Period `json:"periods,omitempty"`
	// Changes lists edits since the start that bear on how results are read.
	Changes []Change `json:"changes,omitempty"`
	// PlanChanges lists those of them that changed what a final look tests, or when. Their fields
	// are primary, guardrails, design, alpha, max_days and outcome_delay; the first two cover their metrics' definitions.
	PlanChanges []Change `json:"plan_changes,omitempty"`
	// Definition and Version are set when the next phase opens, so that later
	// edits do not change how this one is analysed.
	Definition *Definition `json:"definition,omitempty"`
	Version    int         `json:"version,omitempty"`
}

// Pause is a time in which a phase did not run. End is zero while it lasts.
type Pause struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
}

// Ramp is who was served from Time on. The first of a phase holds from its start.
type Ramp struct {
	Time    time.Time `json:"time"`
	Traffic float64   `json:"traffic"`
	Sticky  bool      `json:"sticky,omitempty"`
}

// Change records that a payload, threshold, label, eligibility or decision was edited.
type Change struct {
	Time  time.Time `json:"time"`
	Field string    `json:"field"`
}

// New validates d and returns it as a draft.
func New(d Definition) (Experiment, error) {
	return Experiment{Status: Draft, Phases: []Phase{}}.next().define(d)
}

// Edit replaces the definition. Once the experiment has started it refuses what
// would move a unit to another variant: that takes Reweight or Restart.
func (e Experiment) Edit(d Definition, now time.Time) (Experiment, error) {
	edited, err := e.next().define(e.withAddedVariants(d))
	switch {
	case err != nil:
		return e, err
	case same(e.Definition, edited.Definition):
		return e, nil
	case e.Status == Archived:
		return e, conflict("", "%s is archived and cannot be edited", e.Key)
	case e.Phase == 0:
		return edited, nil
	}
	if err := refuseFrozenChange(e.Definition, edited.Definition); err != nil {
		return e, err
	}
	phase := edited.current()
	if e.Sticky && !edited.Sticky && len(phase.Periods) > 0 {
		return e, needsRestart("sticky",
			"cannot be turned off once the weights have changed, because enrolled units would move")
	}
	phase.Variants = edited.Variants
	if ramp := edited.ramp(now); len(phase.Ramps) > 0 && ramp != e.ramp(now) {
		phase.Ramps = append(phase.Ramps, ramp)
	}
	if now.Before(phase.Start) {
		phase.Method = edited.openingMethod()
		return edited, nil
	}
	method := cmp.Or(phase.Method, Sequential)
	if cmp.Or(edited.Decision.Method, method) != method && phase.Watched == nil {
		return e, needsRestart("decision.method", "this phase is %s, and has been read so", method)
	}
	for _, field := range readingChanges(e.Definition, edited.Definition) {
		phase.Changes = append(phase.Changes, Change{Time: now.UTC(), Field: field})
	}
	for _, field := range planChanges(e.Definition, edited.Definition) {
		phase.PlanChanges = append(phase.PlanChanges, Change{Time: now.UTC(), Field: field})
	}
	return edited, nil
}

func (d Definition) ramp(at time.Time) Ramp { return Ramp{at.UTC(), *d.Traffic, d.Sticky} }

// Start starts a draft, moves a start that is still ahead, or resumes after a
// pause. A zero at means now; a past one lets older events be loaded.
func (e Experiment) Start(at, now time.Time) (Experiment, error) {
	if e.Status == Paused && !at.IsZero() {
		return e, invalid("at", "a paused experiment resumes now; leave at out")
	}
	if at.IsZero() {
		at = now
	}
	if at.Year() < 1970 || at.Year() > 2200 {
		return e, invalid("at", "must be between the years 1970 and 2200")
	}
	started := e.next()
	switch {
	case e.Status == Draft:
		started.openPhase(at)
	case e.Status == Running && now.Before(e.current().Start):
		started.current().Start = at.UTC()
	case e.Status == Paused:
		started.Status = Running
		started.endPause(now)
	case e.Status == Stopped || e.Status == Running:
		return e, needsRestart("", "%s is %s", e.Key, e.Status)
	default:
		return e, e.cannot("start")
	}
	return started, nil
}

// Pause serves the control to everyone until Start resumes the same phase.
func (e Experiment) Pause(now time.Time) (Experiment, error) {
	if e.Status != Running {
		return e, e.cannot("pause")
	}
	e = e.next()
	e.Status = Paused
	e.current().Pauses = append(e.current().Pauses, Pause{Start: now.UTC()})
	return e, nil
}

// Stop ends the phase. Eligible units then get the winner, or the control if
// winner is empty. Stopping again changes the winner.
func (e Experiment) Stop(winner string, now time.Time) (Experiment, error) {
	return e.StopAt(winner, time.Time{}, now)
}

// StopAt is Stop, but takes a past time at which an experiment that ran elsewhere ended. A zero at means now.
func (e Experiment) StopAt(winner string, at, now time.Time) (Experiment, error) {
	if e.Status == Draft || e.Status == Archived {
		return e, e.cannot("stop")
	}
	if winner != "" && variantIndex(e.Variants, winner) < 0 {
		return e, invalid("variant", "%q is not one of the variants", winner)
	}
	if err := e.current().canEndAt(at, now); err != nil {
		return e, err
	}
	e = e.next()
	if e.closePhase(cmp.Or(at, now)); !at.IsZero() {
		e.current().endElsewhere(at.UTC())
	}
	e.Status, e.Winner = Stopped, winner
	return e, nil
}

func (p *Phase) endElsewhere(at time.Time) {
	p.End, p.EndedElsewhere = at, true
	p.Pauses = slices.DeleteFunc(p.Pauses, func(pause Pause) bool { return !pause.Start.Before(at) })
	if last := len(p.Pauses) - 1; last >= 0 && p.Pauses[last].End.After(at) {
		p.Pauses[last].End = at
	}
}

func (p *Phase) canEndAt(at, now time.Time) error {
	if at.IsZero() {
		return nil
	}
	if !p.End.IsZero() && at.After(p.End) {
		return invalid("at", "cannot be after the phase's end, %s", p.End.Format(time.RFC3339))
	}
	// Pauses and drops may lie after it: the daily job makes them on seeing harm in imported events.
	latest := p.Start
	for i, period := range p.Periods {
		if i > 0 && (period.Elsewhere || !p.onlyDrops(i)) {
			latest = period.Start
		}
	}
	return checkPast(at, latest, now)
}

// Restart opens a new phase under definition d, in which units are placed afresh.
func (e Experiment) Restart(d Definition, now time.Time) (Experiment, error) {
	if e.Status == Draft || e.Status == Archived {
		return e, e.cannot("restart")
	}
	restarted, err := e.next().define(d)
	if err != nil {
		return e, err
	}
	restarted.closePhase(now)
	restarted.current().Definition, restarted.current().Version = &e.Definition, e.Version
	restarted.openPhase(now)
	return restarted, nil
}

// Archive retires a draft or a stopped experiment for good. It ends a rollout.
func (e Experiment) Archive() (Experiment, error) {
	if e.Status != Draft && e.Status != Stopped {
		return e, conflict("", "cannot archive %s while it is %s; only a draft or a stopped experiment can be archived", e.Key, e.Status)
	}
	e = e.next()
	e.Status = Archived
	return e, nil
}

func (e Experiment) cannot(action string) error {
	return conflict("", "cannot %s %s: its status is %s", action, e.Key, e.Status)
}

// next returns the following version, whose latest phase is safe to change.
func (e Experiment) next() Experiment {
	e.Version++
	e.Phases = slices.Clone(e.Phases)
	if e.Phase > 0 {
		phase := e.current()
		phase.Pauses, phase.Ramps, phase.Periods = slices.Clone(phase.Pauses), slices.Clone(phase.Ramps), slices.Clone(phase.Periods)
		phase.Changes, phase.PlanChanges = slices.Clone(phase.Changes), slices.Clone(phase.PlanChanges)
	}
	return e
}

func (e Experiment) define(d Definition) (Experiment, error) {
	if e.Key != "" && d.Key != e.Key {
		return e, invalid("key", "cannot change from %q", e.Key)
	}
	if err := e.keepsItsSearch(d); err != nil {
		return e, err
	}
	e.Definition = e.WithOwnSettings(d).withDefaults()
	return e, e.validate()
}

func (e Experiment) current() *Phase { return &e.Phases[len(e.Phases)-1] }

func (e *Experiment) openPhase(at time.Time) {
	e.Phase++
	e.Phases = append(e.Phases, Phase{
		Phase: e.Phase, Start: at.UTC(), Variants: e.Variants,
		Method: e.openingMethod(), AdjustsByDefault: true, Ramps: []Ramp{e.ramp(at)},
	})
	e.Status, e.Winner = Running, ""
}

func (e *Experiment) closePhase(now time.Time) {
	e.endPause(now)
	if phase := e.current(); phase.End.IsZero() {
		phase.End = now.UTC()
		if now.Before(phase.Start) {
			phase.Start = phase.End
		}
	}
}

func (e *Experiment) endPause(now time.Time) {
	if pauses := e.current().Pauses; len(pauses) > 0 && pauses[len(pauses)-1].End.IsZero() {
		pauses[len(pauses)-1].End = now.UTC()
	}
}
