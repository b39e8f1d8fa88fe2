package warehouse

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// Reader reads the events that were sent or imported together with some generations of synced ones.
type Reader struct {
	*Warehouse
	generations []Generation
}

// With returns a Reader. The generations must be kept while it is in use.
func (w *Warehouse) With(generations ...Generation) Reader { return Reader{w, generations} }

const sharedColumns = storedColumns + `, unit_hash, unit_check, event_key, request_hash, item_hash`

// rows returns what follows FROM to select the events that meet a condition. More may be added with AND.
// Each table gets the condition itself, since not every ClickHouse passes one on to the shards under a union.
func (r Reader) rows(condition string) string {
	pushed := fmt.Sprintf("%s WHERE (%s)", r.table(pushedTable), condition)
	if len(r.generations) == 0 {
		return pushed
	}
	return fmt.Sprintf("(SELECT %s FROM %s UNION ALL SELECT %[1]s FROM %[3]s WHERE %s AND (%s)) WHERE true",
		sharedColumns, pushed, r.table(syncedTable), among(r.generations), condition)
}

var conditionInBraces = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

// expand puts rows in the place of each {{condition}}.
func (r Reader) expand(template string) string {
	return conditionInBraces.ReplaceAllStringFunc(template, func(braced string) string { return r.rows(strings.Trim(braced, "{}")) })
}

// catchUp brings the replicas of the tables that it reads up to date.
func (r Reader) catchUp(ctx context.Context) error {
	if err := r.syncReplicas(ctx, pushedTable); err != nil || len(r.generations) == 0 {
		return err
	}
	return r.syncReplicas(ctx, syncedTable)
}
