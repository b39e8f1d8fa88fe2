package sdk

// prefetch asks for a set's memory without waiting for it.
//
//go:noescape
func prefetch(set *cacheSet)
