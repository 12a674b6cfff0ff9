package store

import (
	"context"
	"io"

	"github.com/adjoindb/adjoin/internal/work"
)

// Reader is the read planner. It hands out a list of pieces in order, and loads a bounded window of them ahead of
// its caller, with one read for each run of neighbours. It serves one goroutine and needs no closing: reads that it
// began simply finish, or end with their context.
type Reader struct {
	// Parts must be in order of offset within each object, for neighbours to be found.
	Parts []Part
	// Transient keeps the pieces out of the cache.
	Transient bool
	// Share is how many readers at work together divide the window.
	Share int

	// slots has the parts from next up to planned, which hold so many bytes.
	slots         []slot
	next, planned int
	held          int64
}

// slot is a piece's bytes, or the load that will give them.
type slot struct {
	data  []byte
	load  *load
	bytes int64
	// unchecked marks a mapped piece that was not verified yet, and own a load that this reader began.
	unchecked, own bool
}

// Reset empties Parts, for another list.
func (r *Reader) Reset() {
	r.SkipTo(len(r.Parts))
	clear(r.Parts)
	r.Parts, r.next, r.planned = r.Parts[:0], 0, 0
}

// Position returns the place in Parts of what Next gives next.
func (r *Reader) Position() int { return r.next }

// SkipTo passes over the parts before a place.
func (r *Reader) SkipTo(place int) {
	for ; r.next < min(place, r.planned); r.next++ {
		r.held -= r.slots[r.next].bytes
		r.slots[r.next] = slot{}
	}
	r.next, r.planned = place, max(r.planned, place)
}

// Next returns the next piece, which is read-only, and valid while its Pieces is reachable.
func (r *Reader) Next(ctx context.Context) ([]byte, error) {
	for {
		if r.Start(ctx); r.planned == r.next {
			return nil, io.ErrUnexpectedEOF
		}
		part, s := r.Parts[r.next], r.slots[r.next]
		if s.load != nil {
			select {
			case <-s.load.done:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			if s.load.err != nil && !s.own { // another reader's failure may have been its own cancellation
				r.planned, r.held = r.next, 0
				continue
			}
			if s.data = s.load.data; s.load.err != nil {
				return nil, s.load.err
			}
		}
		if s.unchecked {
			if err := part.check(s.data); err != nil {
				return nil, err
			}
			part.Of.checked[part.Number/32].Or(1 << (part.Number % 32))
		}
		r.SkipTo(r.next + 1)
		return s.data, nil
	}
}

// Start begins loading without waiting, as Next does first. It stops before a piece that lies outside its object.
func (r *Reader) Start(ctx context.Context) {
	if r.planned < len(r.Parts) {
		r.plan(ctx)
	}
}

// plan fills the window again once half of it was used, so that reads stay large.
func (r *Reader) plan(ctx context.Context) {
	c := costOf(r.Parts[r.planned].Of.remote)
	window := min(c.window, work.Memory()/16) / int64(max(r.Share, 1))
	if r.held > window/2 {
		return
	}
	if r.planned == r.next {
		r.slots = work.Resize(r.slots, len(r.Parts))
	}
	var read span
	var hits int64
	defer func() {
		read.start(ctx, c)
		count(ctx, 0, 0, hits)
	}()
	for ; r.planned < len(r.Parts) && (r.held < window || r.planned == r.next); r.planned++ {
		part, s := r.Parts[r.planned], &r.slots[r.planned]
		at := part.Of.Range(part.Number)
		if at.Offset < 0 || at.Length < 0 || at.Length > part.Of.info.Size-at.Offset {
			return
		}
		*s, r.held = slot{bytes: at.Length}, r.held+at.Length
		switch {
		case part.Of.mapping != nil:
			s.data, s.unchecked = part.Of.mapping.Bytes[at.Offset:][:at.Length:at.Length], !part.checked()
		case r.Transient || isFresh(ctx):
			s.load, s.own = newLoad(part, false), true
		default:
			s.data, s.load, s.own = claim(part)
		}
		if !s.own && !s.unchecked {
			hits++
			continue
		}
		if !read.reaches(part.Of.Object, at, c) {
			read.start(ctx, c)
			read = span{object: part.Of.Object, Range: at}
		}
		read.add(at, s.load)
	}
}
