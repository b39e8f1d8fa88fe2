package warehouse

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// LoadID marks the rows that one import, one sync or one node's run wrote. The first release's rows have 0.
type LoadID uint64

// NewLoadID is random, so that a store which is restored from a backup never names another load by mistake. It is
// above the ids of earlier releases' runs, and so is never the number of a month's partition either.
func NewLoadID() LoadID {
	const least, limit = 1 << 40, 1 << 48
	return least + rand.N[LoadID](limit-least)
}

func (id LoadID) String() string { return fmt.Sprintf("%012x", uint64(id)) }

// ParseLoadID is the inverse of String.
func ParseLoadID(text string) (LoadID, error) {
	number, err := strconv.ParseUint(text, 16, 64)
	return LoadID(number), err
}

// Origin is the way by which a load came in.
type Origin string

// The origins. The rows of the first two count as soon as they are stored, and the others' once they are published.
const (
	// FromUnknown is that of rows that an earlier release stored, and that no node or import is known to have written.
	FromUnknown Origin = "unknown"
	FromNode    Origin = "node"
	FromImport  Origin = "import"
	FromSource  Origin = "source"
)

// origins follows the numbers of the column.
var origins = []Origin{FromUnknown, FromNode, FromImport, FromSource}

func (o Origin) stored() int8 { return int8(slices.Index(origins, o)) }

// NeedsPublishing reports whether such a load's rows are hidden from a View that does not name it.
func (o Origin) NeedsPublishing() bool { return o == FromImport || o == FromSource }

// Load says whose rows are written, or deleted.
type Load struct {
	ID     LoadID `json:"id"`
	Origin Origin `json:"origin"`
}

// numbers writes a typed array in SQL.
func numbers[T ~uint64 | ~uint32](values []T) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = strconv.FormatUint(uint64(value), 10)
	}
	return "CAST('[" + strings.Join(texts, ",") + "]', 'Array(UInt64)')"
}
