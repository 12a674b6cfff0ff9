package store

import (
	"bytes"
	"context"
	"sync"

	"github.com/adjoindb/adjoin/internal/fault"
)

// load is a piece on its way. Its data and err are set before done is closed.
type load struct {
	Part
	shared bool
	done   chan struct{}
	data   []byte
	err    error
}

func newLoad(part Part, shared bool) *load {
	return &load{Part: part, shared: shared, done: make(chan struct{})}
}

// loads has the process's shared loads. Whoever claims one starts it before waiting for anything, and it then needs
// only a turn, which no waiter holds. So readers whose lists overlap cannot deadlock.
var loads = struct {
	sync.Mutex
	byKey map[Key]*load
}{byKey: map[Key]*load{}}

// claim returns a piece from the cache, or else its load, and whether the caller has to start that.
func claim(part Part) (data []byte, l *load, own bool) {
	key := part.key()
	if found, ok := key.cache().GetIfPresent(key); ok {
		return found.value.([]byte), nil, false
	}
	loads.Lock()
	defer loads.Unlock()
	if l := loads.byKey[key]; l != nil {
		return nil, l, false
	}
	if found, ok := key.cache().GetEntryQuietly(key); ok { // it arrived just now
		return found.Value.value.([]byte), nil, false
	}
	l = newLoad(part, true)
	loads.byKey[key] = l
	return nil, l, true
}

func (l *load) finish(err error) {
	if l.err = err; l.shared {
		if err == nil {
			l.key().cache().Set(l.key(), entry{l.data, int64(len(l.data))})
		}
		loads.Lock()
		delete(loads.byKey, l.key())
		loads.Unlock()
	}
	close(l.done)
}

// span is one read: pieces and the gaps between them.
type span struct {
	object *Object
	Range
	loads []*load
}

// reaches reports whether reading on to a range is cheaper than another request.
func (s *span) reaches(object *Object, next Range, c *cost) bool {
	gap := next.Offset - s.End()
	return s.object == object && gap >= 0 && gap <= c.Gap && next.End()-s.Offset <= c.Bytes
}

func (s *span) add(at Range, l *load) {
	if s.Length = at.End() - s.Offset; l != nil {
		s.loads = append(s.loads, l)
	}
}

// start begins the read, and does not wait for it.
func (s span) start(ctx context.Context, c *cost) {
	if s.object == nil {
		return
	}
	if s.object.mapping != nil {
		count(ctx, 1, s.Length, 0)
		s.object.mapping.readAhead(s.Range)
		return
	}
	go func(s span) {
		err := fault.Guard(func() error {
			select {
			case c.turns <- struct{}{}:
				defer func() { <-c.turns }()
				return s.read(ctx)
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		for _, l := range s.loads {
			l.finish(err)
		}
	}(s)
}

func (s span) read(ctx context.Context) error {
	buffer := make([]byte, s.Length)
	if err := s.object.objects.ReadAt(ctx, s.object.info, buffer, s.Offset); err != nil {
		return err
	}
	for _, l := range s.loads {
		at := l.Of.Range(l.Number)
		if l.data = buffer[at.Offset-s.Offset:][:at.Length:at.Length]; l.shared && len(s.loads) > 1 {
			l.data = bytes.Clone(l.data) // so that the cache can free it alone
		}
		if err := l.check(l.data); err != nil && s.object.remote && !isFresh(ctx) {
			return s.read(Fresh(ctx)) // the fault may be the disk cache's copy, or the network's
		} else if err != nil {
			return err
		}
	}
	return nil
}
