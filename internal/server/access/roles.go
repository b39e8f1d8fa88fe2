package access

import (
	"cmp"
	"fmt"
	"strings"
)

// Permission is what a route asks of its caller.
type Permission uint8

// The permissions.
const (
	// Decide covers decisions, events and the snapshot.
	Decide Permission = 1 << iota
	// Read covers definitions, history and reports.
	Read
	// Change covers experiments, the library and the making of reports.
	Change
	// Administer covers what reads or replaces rows: exports, imports and syncs.
	Administer
)

// Role names a set of permissions. Someone who is not known has the empty one.
type Role string

// The roles.
const (
	Viewer Role = "viewer"
	Editor Role = "editor"
	Admin  Role = "admin"
	SDK    Role = "sdk"
	// Browser has a token that anyone can read, and so has no permission. A few routes take it apart, within limits.
	Browser Role = "browser"
)

var permissions = map[Role]Permission{Viewer: Read, Editor: Read | Change | Decide, Admin: Read | Change | Decide | Administer, SDK: Decide}

var holders = map[Permission]string{Decide: "sdk, editor or admin", Read: "viewer, editor or admin", Change: "editor or admin", Administer: "admin"}

// ParseRole takes a role in any case.
func ParseRole(text string) (Role, error) {
	if role := Role(foldName(strings.TrimSpace(text))); permissions[role] != 0 || role == Browser {
		return role, nil
	}
	return "", fmt.Errorf("%.40q is not viewer, editor, admin, sdk or browser", text)
}

// Caller is who sent a request. The zero one is nobody.
type Caller struct {
	// Name is a user's if it is Verified. Otherwise it gives a token's place among the flags.
	Name     string
	Role     Role
	Verified bool
}

// May reports whether the caller has a permission.
func (c Caller) May(p Permission) bool { return permissions[c.Role]&p == p }

// Lacks says why a caller who is known is refused.
func (c Caller) Lacks(p Permission) string {
	if c.Role == "" {
		return c.Name + " is not one of this service's users; an admin can add that name with assign token"
	}
	return fmt.Sprintf("this needs the role %s, and %s has the role %s", holders[p], c.Name, c.Role)
}

// Signs returns an author for history. The name that a caller claims counts only where there is no verified one.
func (c Caller) Signs(claimed string) string {
	switch {
	case claimed == "" || c.Verified:
		return cmp.Or(c.Name, "local")
	case c.Name == "":
		return claimed
	}
	return claimed + " (" + c.Name + ")"
}
