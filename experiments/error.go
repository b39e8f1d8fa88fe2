package experiments

import "fmt"

// Error says why a definition or a change was refused.
type Error struct {
	// Field is a path such as "variants[1].weight", or empty.
	Field string
	// Message says what is wrong, without the Field and the Remedy.
	Message string
	// Conflict is set when the input is well formed, but the state of this
	// experiment or of another rules it out.
	Conflict bool
	// Remedy is set where another action would do what was refused.
	Remedy Remedy
}

// Remedy is an action that can make a change which an edit or a reweight cannot.
type Remedy int

// The remedies.
const (
	NoRemedy Remedy = iota
	UseRestart
	UseRestartOrReweight
)

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Advice("restart")
	}
	return e.Field + ": " + e.Advice("restart")
}

// Advice is the Message and its Remedy, for a reader who knows the action that restarts by the given name.
func (e *Error) Advice(restart string) string {
	if e.Remedy == NoRemedy {
		return e.Message
	}
	advice := fmt.Sprintf("%s; use %s, which opens a new phase", e.Message, restart)
	if e.Remedy == UseRestartOrReweight {
		advice += ", or reweight, which keeps this one and its data"
	}
	return advice
}

func invalid(field, format string, args ...any) error {
	return &Error{Field: field, Message: fmt.Sprintf(format, args...)}
}

func conflict(field, format string, args ...any) error {
	return &Error{Field: field, Message: fmt.Sprintf(format, args...), Conflict: true}
}

// needsRestart is a conflict that a new phase would not have.
func needsRestart(field, format string, args ...any) error {
	return &Error{Field: field, Message: fmt.Sprintf(format, args...), Conflict: true, Remedy: UseRestart}
}
