// Package archive keeps reports in the store, with all that is drawn from them: digests, past results, and the table
// for dashboards. It reads no event.
package archive

import (
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Archive is safe for concurrent use.
type Archive struct {
	Store   store.Store
	Catalog *catalog.Catalog
	Results warehouse.Results
	Now     func() time.Time

	digests digestCache
}
