package compare

import (
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// names numbers variants or classes, and refuses two spellings of what is
// surely one name: they would silently become separate arms or classes.
type names struct {
	dictionary.Dictionary
	folded dictionary.Dictionary
}

func (n *names) code(row *table.Row, c *table.Column, name string) (int32, error) {
	code, seen := n.Code(name)
	if seen {
		return code, nil
	}
	if twin, clash := n.folded.Code(table.Respelled(name)); clash {
		return 0, row.Errorf(c, "%q and %q differ only in case, a full stop or the form of a letter; spell it one way", name, n.Texts[twin])
	}
	return code, nil
}
