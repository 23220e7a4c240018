package cluster

import (
	"errors"
	"fmt"
	"strings"
)

// ErrorKind says whose move it is after an Error.
type ErrorKind int

// The kinds of Error. KindInternal is any error that is not an Error.
const (
	KindInternal ErrorKind = iota
	KindInvalid
	KindTooLarge
	KindNotFound
	KindConflict
	KindUnauthenticated
	KindForbidden
	KindUnavailable
	KindTooMany // requests, for now
)

// Error is a refusal whose message is safe to show to the person who caused it.
type Error struct {
	Kind    ErrorKind
	Message string
	Field   string // the form field or JSON key at fault, if one is
	Line    int    // the line of a script or site file at fault, if one is
	// Unsaved says that a change failed for certain, unlike one that was cut off and may have been made.
	Unsaved bool
	// More is the other mistakes in the same input, where they are looked for.
	More []*Error
}

// All returns e and its More. A nil Error has none.
func (e *Error) All() []*Error {
	if e == nil {
		return nil
	}
	first := *e
	first.More = nil
	return append([]*Error{&first}, e.More...)
}

// Map returns a refusal with every mistake changed alike.
func (e *Error) Map(change func(*Error) *Error) *Error {
	all := e.All()
	for i := range all {
		all[i] = change(all[i])
	}
	first := *all[0]
	first.More = all[1:]
	return &first
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return e.Message
}

// InField returns a copy of e that blames a field.
func (e *Error) InField(field string) *Error {
	blamed := *e
	blamed.Field = field
	return &blamed
}

// AtLine returns a copy of e that blames a line.
func (e *Error) AtLine(line int) *Error {
	blamed := *e
	blamed.Line = line
	return &blamed
}

// Errorf makes an Error of the given kind.
func Errorf(kind ErrorKind, format string, args ...any) *Error {
	message := fmt.Sprintf(format, args...)
	if len(message) > MaxMessageBytes { // it quotes a huge input, and the advice is at its end
		const kept = MaxMessageBytes / 8
		message = strings.ToValidUTF8(message[:kept]+"…"+message[len(message)-kept:], "")
	}
	return &Error{Kind: kind, Message: message}
}

// MaxMessageBytes is the length past which Errorf leaves out the middle of a message.
const MaxMessageBytes = 2400

// Invalidf refuses bad input.
func Invalidf(format string, args ...any) *Error { return Errorf(KindInvalid, format, args...) }

// NotFoundf says that something does not exist.
func NotFoundf(format string, args ...any) *Error { return Errorf(KindNotFound, format, args...) }

// Conflictf refuses a change that the present state does not allow.
func Conflictf(format string, args ...any) *Error { return Errorf(KindConflict, format, args...) }

// Forbiddenf refuses something that this person may not do.
func Forbiddenf(format string, args ...any) *Error { return Errorf(KindForbidden, format, args...) }

// NotSaved says that a change could not be written, and was undone.
func NotSaved(cause error) *Error {
	if already, ok := errors.AsType[*Error](cause); ok && already.Unsaved {
		return already
	}
	failure := Errorf(KindUnavailable, "the server could not record this, so nothing was done: %v", cause)
	failure.Unsaved = true
	return failure
}

// KindOf returns the kind of the Error in err's chain.
func KindOf(err error) ErrorKind {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Kind
	}
	return KindInternal
}

// BlameField marks a refusal with the field that caused it. Other errors, and nil, pass through.
func BlameField(err error, field string) error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.InField(field)
	}
	return err
}

// Warning is advice on input that was accepted.
type Warning struct {
	Message string `json:"message"`
	Line    int    `json:"line,omitempty"`
}

func (w Warning) String() string {
	return (&Error{Message: w.Message, Line: w.Line}).Error()
}
