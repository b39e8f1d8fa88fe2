//go:build long

package analysis_test

import (
	"testing"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// Under this tag a service on ClickHouse plays each scene too. See package memory.
func TestMain(m *testing.M) { testkit.Main(m) }
