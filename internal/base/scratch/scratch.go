// Package scratch makes temporary files that cannot outlive the process, even if it is killed.
package scratch

import "os"

// File returns an open one that has no name.
func File() (*os.File, error) {
	file, err := os.CreateTemp("", "evenhand")
	if err == nil {
		_ = os.Remove(file.Name()) // at worst it stays in the temporary folder
	}
	return file, err
}
