package experiments

import "fmt"

// Error says why a definition or a change was refused.
type Error struct {
	// Field is a path such as "variants[1].weight", or empty.
	Field   string
	Message string
	// Conflict is set when the input is well formed, but the state of this
	// experiment or of another rules it out.
	Conflict bool
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

func invalid(field, format string, args ...any) error {
	return &Error{Field: field, Message: fmt.Sprintf(format, args...)}
}

func conflict(field, format string, args ...any) error {
	return &Error{Field: field, Message: fmt.Sprintf(format, args...), Conflict: true}
}
