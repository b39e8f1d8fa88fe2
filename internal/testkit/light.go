package testkit

import (
	"github.com/evenhand-ab/evenhand/internal/testkit/figures"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

// This package links the whole service, which takes seconds for each package of tests that imports it.
// Tests that need only what is named here import figures or local instead.
var (
	RequireClose    = figures.RequireClose
	FreeAddress     = local.FreeAddress
	Eventually      = local.Eventually
	StartRedis      = local.StartRedis
	NeedRedisServer = local.NeedRedisServer
)

// Redis is a server that StartRedis has started.
type Redis = local.Redis
