//go:build !amd64

package sdk

// prefetch starts a read of a set, which later work overlaps in part.
func prefetch(set *cacheSet) { set[0].Load() }
