package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
)

// problem is an error as RFC 9457 spells it, with its kind.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

func (p *problem) Error() string { return p.Detail }

// statusClientLeft is for metrics and logs: nobody is there to read it.
const statusClientLeft = 499

func refuse(status int, kind, format string, args ...any) *problem {
	const mostRunes = 4000 // so that a problem is always shorter than failureMarker promises
	return &problem{http.StatusText(status), status, kind, fmt.Sprintf("%.*s", mostRunes, fmt.Sprintf(format, args...))}
}

func overLimit(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, "limit", format, args...)
}

func badOption(format string, args ...any) error { return fault.New(fault.ErrOption, format, args...) }

var kinds = []struct {
	err    error
	status int
	name   string
}{
	{fault.ErrDamaged, http.StatusInternalServerError, "damaged"},
	{fault.ErrOption, http.StatusBadRequest, "option"},
	{fault.ErrInput, http.StatusBadRequest, "input"},
	{fault.ErrNotFound, http.StatusNotFound, "not_found"},
}

func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			return refuse(kind.status, kind.name, "%v", err)
		}
	}
	return refuse(http.StatusInternalServerError, "internal", "%v", err)
}

func (x *exchange) problemOf(err error) *problem {
	if x.broken || errors.Is(err, context.Canceled) && x.request.Context().Err() != nil {
		return refuse(statusClientLeft, "timeout", "the client left or stopped reading")
	}
	return problemOf(err)
}

// failureMarker starts an Arrow message of 65,535 bytes. Real lengths are multiples of 8, and fewer bytes follow,
// so that every Arrow reader fails on it.
const failureMarker = "\xff\xff\xff\xff\xff\xff\x00\x00\n"

// fail tells the client of a problem: as the response or, where that has started, at its end.
func (x *exchange) fail(p *problem) {
	text, _ := json.Marshal(p) // strings and numbers cannot fail
	text = append(text, '\n')
	if x.status = p.Status; x.started {
		if _, err := x.Write(append([]byte(failureMarker), text...)); err == nil && x.flush() == nil {
			// Some clients discard what they have not yet read once the connection breaks.
			select {
			case <-x.request.Context().Done():
			case <-time.After(500 * time.Millisecond):
			}
		}
		return
	}
	// Most clients read nothing until they have sent everything, and would see only a broken pipe.
	const mostDiscarded = 256 << 20
	if p.Status != http.StatusUnauthorized && p.Status != http.StatusForbidden && x.request.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, x.request.Body, mostDiscarded)
	}
	if p.Status == http.StatusTooManyRequests {
		x.Header().Set("Retry-After", "1")
	}
	x.Header().Set("Content-Type", "application/problem+json")
	x.WriteHeader(p.Status)
	_, _ = x.Write(text)
	x.started = false // the response is whole
}
