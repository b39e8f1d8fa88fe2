package spool

import (
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A receipt lies beside each segment, and holds how much of it has been synced. Without one,
// a segment that was deleted or cut between records while no process held the spool would look
// whole, and the torn end of a write that was never acknowledged would look like damage.
//
// It is a size and its checksum. It is not synced itself: an older one only promises less.
const (
	receiptSuffix = ".synced"
	receiptSize   = 12
)

func (g *segment) receiptPath() string {
	return strings.TrimSuffix(g.path, segmentSuffix) + receiptSuffix
}

// writeReceipt may fail, as on a full disk. The segment is safe all the same.
func (g *segment) writeReceipt(size int64) {
	file, err := os.OpenFile(g.receiptPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	receipt := binary.LittleEndian.AppendUint64(nil, uint64(size))
	_, _ = file.Write(binary.LittleEndian.AppendUint32(receipt, checksum(receipt)))
}

// removeReceipt goes before the segment does, so that a crash in between does not look like a loss.
func (g *segment) removeReceipt() { _ = os.Remove(g.receiptPath()) }

// withReceipts gives segments what their receipts promise, and adds those of which only the receipt is left.
func withReceipts(dir string, entries []os.DirEntry, segments []*segment) ([]*segment, error) {
	byID := map[int64]*segment{}
	for _, g := range segments {
		byID[g.id] = g
	}
	for _, entry := range entries {
		digits, isReceipt := strings.CutSuffix(entry.Name(), receiptSuffix)
		id, err := strconv.ParseInt(digits, 10, 64)
		if !isReceipt || err != nil {
			continue
		}
		receipt, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		g := byID[id]
		if g == nil {
			g = &segment{id: id, path: filepath.Join(dir, segmentName(id))}
			segments = append(segments, g)
		}
		if len(receipt) == receiptSize && checksum(receipt[:8]) == binary.LittleEndian.Uint32(receipt[8:]) {
			g.promised = int64(binary.LittleEndian.Uint64(receipt))
			g.size = max(g.size, g.promised)
		}
	}
	slices.SortFunc(segments, func(a, b *segment) int { return cmp.Compare(a.id, b.id) })
	return segments, nil
}
