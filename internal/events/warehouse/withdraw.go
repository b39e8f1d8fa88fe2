package warehouse

import (
	"context"
	"fmt"
)

// rowKey tells a row from the others of its unit. Rows that share it are copies within one batch, and go together.
const rowKey = `cityHash64(type, name, unit_check, event_key, time, received, load, batch)`

// isWithdrawnBy holds of the rows that some changes have named in a table.
func isWithdrawnBy(table string, changes []LoadID) string {
	return fmt.Sprintf("(unit_hash, %s) IN (SELECT unit_hash, row_key FROM %s WHERE change IN %s)",
		rowKey, table, numbers(changes))
}

// Withdraw names, under a change, the selected rows that a Reader sees. That hides them only from a View that has the
// change among its Withdrawals. A row is named once, however many selections pick it.
func (w Writer) Withdraw(ctx context.Context, change LoadID, from Reader, selections ...Selection) error {
	unnamed := " AND NOT " + isWithdrawnBy(w.table(withdrawnTable), []LoadID{change})
	for _, s := range selections {
		attached, err := s.attachTo(ctx)
		if err == nil {
			err = w.conn.Exec(attached, fmt.Sprintf(`
				INSERT INTO %s (change, unit_hash, row_key, load, batch, day, name, type)
				SELECT %d, unit_hash, %s, load, batch, day, name, type FROM %s`,
				w.table(withdrawnTable), change, rowKey, from.rows(s.condition)+unnamed))
		}
		if err == nil {
			err = w.syncReplicas(ctx, withdrawnTable)
		}
		if err != nil {
			return fmt.Errorf("mark the events to take back: %w", w.noticing(err))
		}
	}
	return nil
}

// Withdrawn counts the rows that a change has taken from a load.
type Withdrawn struct {
	Load LoadID `json:"load"`
	// Batch is 0, unless the rows are of one that the ledger had yet to count. It may never, if that insert failed.
	Batch uint32 `json:"batch,omitempty"`
	Rows  Counts `json:"rows"`
}

// CountWithdrawn counts the rows that a change has named. counted has the last batch that the ledger has of each load.
func (w Writer) CountWithdrawn(ctx context.Context, change LoadID, counted Batches) (all []Withdrawn, err error) {
	var cells []struct {
		cell
		Batch uint32 `ch:"uncounted"`
	}
	err = w.conn.Select(withSettings(ctx, scanSettings), &cells, fmt.Sprintf(`
		SELECT %s, if(batch <= %s, toUInt32(0), batch) AS uncounted FROM %s WHERE change = %d
		GROUP BY load, uncounted, type, name, day ORDER BY load, uncounted`,
		cellSQL, counted.lastOf("0"), w.table(withdrawnTable), change))
	if err != nil {
		return nil, fmt.Errorf("count the events to take back: %w", w.noticing(err))
	}
	for _, c := range cells {
		if last := len(all) - 1; last < 0 || all[last].Load != LoadID(c.Load) || all[last].Batch != c.Batch {
			all = append(all, Withdrawn{Load: LoadID(c.Load), Batch: c.Batch, Rows: Counts{}})
		}
		c.addTo(all[len(all)-1].Rows)
	}
	return all, nil
}

// DeleteWithdrawn deletes the rows that a change has named.
func (w Writer) DeleteWithdrawn(ctx context.Context, change LoadID) error {
	if err := w.syncReplicas(ctx, withdrawnTable); err != nil {
		return err
	}
	named := w.localTable(withdrawnTable)
	// The first half lets the index pass over the parts that have none.
	return w.deleteWhere(ctx, fmt.Sprintf("unit_hash IN (SELECT unit_hash FROM %s WHERE change = %d) AND %s",
		named, change, isWithdrawnBy(named, []LoadID{change})))
}

// ForgetWithdrawn drops the names of a change's rows.
func (w Writer) ForgetWithdrawn(ctx context.Context, change LoadID) error {
	return w.alter(ctx, withdrawnTable, fmt.Sprintf("DROP PARTITION %d", change))
}
