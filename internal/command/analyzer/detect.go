package analyzer

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/files/detect"
)

func detectCommand() *cobra.Command {
	var (
		o      detect.Options
		output cli.Output
	)
	cmd := &cobra.Command{
		Use: "detect --truth GT.json DETECTIONS.json [OTHER.json...]", Short: "Measure and compare object detectors from COCO files",
		Example: "  analyzer detect --truth instances_val.json old.json new.json --primary map",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("missing DETECTIONS.json; usage: %s", cmd.UseLine())
			}
			r, err := detect.Run(cmd.Context(), args, o)
			if err != nil {
				return err
			}
			return output.Report(cmd, r)
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.Truth, "truth", "", "the ground truth, a COCO JSON `file`")
	f.Float64Var(&o.IoU, "iou", 0.5, "the least overlap of a match in voc07 and voc10")
	f.StringVar(&o.Primary, "primary", "", "the `metric` that the verdict rests on: map, map50, map75, voc07 or voc10")
	f.Float64Var(&o.Alpha, "alpha", 0.05, "the chance of a false result")
	output.ReportFlags(f)
	return cmd
}
