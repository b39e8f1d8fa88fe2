// Package reference reads what tools/reference.py has worked out with scikit-learn and SciPy.
package reference

import (
	_ "embed"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed reference.json
var document []byte

// Case decodes one member of the file. Its standard errors come from nudging sample weights.
func Case[T any](t testing.TB, member string) (value T) {
	t.Helper()
	var members map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(document, &members))
	require.NoError(t, json.Unmarshal(members[member], &value))
	return value
}
