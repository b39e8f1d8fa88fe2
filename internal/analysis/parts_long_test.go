//go:build long

package analysis_test

import "github.com/evenhand-ab/evenhand/internal/base/known"

func init() {
	tasksInParts = known.TaskNames(func(t known.Task) bool { return t.Name != known.Detection })
}
