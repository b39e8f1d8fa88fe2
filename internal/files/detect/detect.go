// Package detect compares object detectors from files in COCO's JSON format.
package detect

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const plannedUnits = 10_000

var (
	chosen       = known.TaskNamed(known.Detection).Chosen(nil, nil)
	summaryNames = [...]string{
		"AP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large", "AR1", "AR10", "AR100", "AR_small", "AR_medium", "AR_large",
	}
)

// Options are the flags of analyzer detect.
type Options struct {
	Truth, Primary string
	// IoU is the least overlap of a match in the VOC metrics.
	IoU, Alpha float64
}

func (o Options) check() error {
	switch {
	case o.Truth == "":
		return errors.New("give the ground truth with --truth FILE")
	case !(o.IoU > 0 && o.IoU <= 1):
		return errors.New("--iou must be over 0 and at most 1")
	case !(o.Alpha > 0 && o.Alpha < 1):
		return errors.New("--alpha must be over 0 and under 1")
	case o.Primary != "" && !slices.Contains(known.Names(chosen), o.Primary):
		return fmt.Errorf("--primary must be one of %s, not %q", strings.Join(known.Names(chosen), ", "), o.Primary)
	}
	return nil
}

// Run reports on one or more files of detections. The first is the control.
func Run(ctx context.Context, paths []string, o Options) (*report.Report, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	keys, err := variantKeys(paths)
	if err != nil {
		return nil, err
	}
	t, err := readTruth(o.Truth)
	if err != nil {
		return nil, err
	}
	r := &report.Report{
		Experiment: filepath.Base(o.Truth), AsOf: time.Now().UTC().Truncate(time.Second), Models: map[string]*report.Model{},
		Notes: []string{fmt.Sprintf("Each image is a unit. voc07 and voc10 are at IoU %g.", o.IoU)},
	}
	p := &plan.Plan{Design: plan.Paired, Method: plan.SingleLook, Task: known.TaskNamed(known.Detection), PlannedUnits: plannedUnits, Primary: o.Primary, Alpha: o.Alpha}
	estimates := map[string][]inference.Estimate{}
	facts := newFacts(t, len(keys))
	for i, key := range keys {
		d, err := t.readDetector(paths[i])
		if err != nil {
			return nil, err
		}
		coco := d.COCO()
		voc07, voc10 := d.VOC(o.IoU)
		for name, e := range map[string]metrics.Estimate{"map": coco.MAP, "map50": coco.MAP50, "map75": coco.MAP75, "voc07": voc07, "voc10": voc10} {
			estimates[name] = append(estimates[name], inference.Estimate(e))
		}
		p.Variants = append(p.Variants, plan.Variant{Key: key})
		describe(r, key, d, coco)
		inspect(facts, key, d)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	var findings verdict.Findings
	for _, m := range chosen {
		measured := verdict.Contrast(estimates[m.Name], inference.Paired)
		findings = append(findings, verdict.NewFinding(p, m.Name, report.ModelKind, m.Traits, measured))
	}
	analysis.ReportOnFindings(r, p, findings, facts)
	return r, nil
}

// describe adds what the report says of a detector on its own.
func describe(r *report.Report, key string, d *detector, coco metrics.COCO) {
	r.Variants = append(r.Variants, report.Variant{Key: key, Units: d.Images, Predictions: len(d.Found) + d.leftOut(), Labelled: len(d.Found)})
	model := new(report.Model)
	for i, value := range coco.Summary {
		model.COCO = append(model.COCO, report.NamedNumber{Name: summaryNames[i], Value: report.Number(value)})
	}
	r.Models[key] = model
	if empty := d.imagesWithNothingFound(); empty > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s has no detection in %s of %s images; any objects in them count as missed.", key, report.Count(empty), report.Count(d.Images)))
	}
}
