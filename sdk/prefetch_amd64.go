package sdk

// prefetch asks for a set's memory without waiting for it. The cache of exposures is larger
// than the processor's, and without this a returning unit's Assign takes 1.6 times as long.
//
//go:noescape
func prefetch(set *cacheSet)
