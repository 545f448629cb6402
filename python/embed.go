// Package python holds the source of the `udfgate` Python package, so that a gateway and its workers
// never differ in version.
package python

import (
	"embed"
	"strings"
)

// Package has one folder, udfgate. It may include bytecode caches, which are not part of it.
//
//go:embed all:udfgate
var Package embed.FS

//go:embed VERSION
var version string

// Version is that of the package, the wheel and the command.
func Version() string { return strings.TrimSpace(version) }
