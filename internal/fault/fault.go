// Package fault sorts errors into the kinds that callers tell apart.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// The kinds. The root package exports and documents them.
var (
	ErrOption   = errors.New("invalid option")
	ErrInput    = errors.New("invalid input")
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	ErrConflict = errors.New("conflicting commit")
	ErrDamaged  = errors.New("damaged or changed file")
)

type kinded struct{ kind, cause error }

func (e kinded) Error() string   { return e.cause.Error() }
func (e kinded) Unwrap() []error { return []error{e.kind, e.cause} }

// New formats an error that matches kind under errors.Is. The kind adds nothing to the text.
func New(kind error, format string, args ...any) error {
	return kinded{kind, fmt.Errorf(format, args...)}
}

// Guard runs f and returns a panic as an error. That covers decoders that panic on malformed files,
// and faults on a mapped file that someone truncated.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = New(ErrDamaged, "an index or scratch file became unreadable while in use")
		case error:
			err = fmt.Errorf("unexpected failure: %w", cause)
		default:
			err = fmt.Errorf("unexpected failure: %v", cause)
		}
	}()
	return f()
}
