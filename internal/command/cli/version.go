package cli

import "runtime/debug"

// linkedVersion is set by deploy/release and the Dockerfile, with -ldflags -X.
var linkedVersion string

// version falls back on what the go command recorded: a module version, or the commit.
func version() string {
	if linkedVersion != "" {
		return linkedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
