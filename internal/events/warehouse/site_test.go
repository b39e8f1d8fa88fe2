package warehouse

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

// slowRegistry lets something happen between being asked and answering.
type slowRegistry struct {
	Registry  // nil, since nothing is upgraded
	site      *Site
	mayCreate bool
	meanwhile func()
}

func (r slowRegistry) Known(context.Context) (Site, bool, error) {
	r.meanwhile()
	return *r.site, r.mayCreate, nil
}

func (r slowRegistry) Record(_ context.Context, site Site, _ Counts) error {
	*r.site = site
	return nil
}

func TestAWarehouseThatANodeIsJustMakingIsNotTakenForAnother(t *testing.T) {
	t.Parallel()
	var site Site
	node := open(t)
	node.Registry = slowRegistry{nil, &site, true, func() {}}
	analyzer, err := Open(optionsOf(node), "")
	require.NoError(t, err)
	defer analyzer.Close()

	analyzer.Registry = slowRegistry{nil, &site, false, func() {}}
	require.ErrorContains(t, analyzer.Ready(t.Context()), "only just started there, try again")

	analyzer.Registry = slowRegistry{nil, &site, false, func() { require.NoError(t, node.Ready(t.Context())) }}
	require.NoError(t, analyzer.Ready(t.Context()))
}
