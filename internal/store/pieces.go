package store

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
)

// Layout divides an object into numbered pieces, in order of offset.
type Layout struct {
	// Kind tells the layouts of one object apart in the cache.
	Kind  string
	Count int
	Range func(number int) Range
	// Check, unless nil, verifies a piece before anyone sees it.
	Check func(number int, data []byte) error
}

// Blocks returns a layout, without a Check, that divides a range into pieces of one size. The last may be shorter.
func Blocks(kind string, whole Range, size int64) Layout {
	return Layout{
		Kind:  kind,
		Count: int((whole.Length + size - 1) / size),
		Range: func(number int) Range {
			start := int64(number) * size
			return Range{Offset: whole.Offset + start, Length: min(size, whole.Length-start)}
		},
	}
}

// Object is an immutable object that is read in pieces.
type Object struct {
	objects Objects
	info    Info
	// key names the object in the cache.
	key    string
	remote bool
	// mapping, unless nil, has the object's bytes, and takes the place of the cache.
	mapping *Mapping
}

// NewObject reads nothing yet.
func NewObject(objects Objects, info Info) *Object {
	return &Object{
		objects: objects,
		info:    info,
		key:     fmt.Sprint(objects.URI(info.Name), "|", info.Size, "|", info.Tag),
		remote:  objects.Remote(info.Name),
	}
}

// mapper is an Objects that can map an object into memory.
type mapper interface {
	mapped(ctx context.Context, object Info) (*Mapping, error)
}

// MapObject is NewObject for many small reads. It maps the object into memory where the store can.
func MapObject(ctx context.Context, objects Objects, info Info) (*Object, error) {
	object := NewObject(objects, info)
	source, canMap := objects.(mapper)
	if !canMap {
		return object, nil
	}
	var err error
	object.mapping, err = source.mapped(ctx, info)
	return object, err
}

// Pieces is an object under a layout. Each piece is loaded, checked and cached as a whole.
type Pieces struct {
	Layout
	*Object
	// checked has a bit for each piece of a mapped object that has been verified.
	checked []atomic.Uint32
}

// Pieces divides the object.
func (o *Object) Pieces(layout Layout) *Pieces {
	p := &Pieces{Layout: layout, Object: o}
	if o.mapping != nil {
		p.checked = make([]atomic.Uint32, layout.Count/32+1)
	}
	return p
}

// Read returns one piece.
func (p *Pieces) Read(ctx context.Context, number int) ([]byte, error) {
	r := Reader{Parts: []Part{{Of: p, Number: number}}}
	return r.Next(ctx)
}

// ReadAll loads and checks every piece that is not empty.
func (p *Pieces) ReadAll(ctx context.Context) error {
	return p.each(ctx, false, func([]byte) error { return nil })
}

// each visits every piece that is not empty. Transient keeps them out of the cache.
func (p *Pieces) each(ctx context.Context, transient bool, visit func(piece []byte) error) error {
	r := Reader{Transient: transient}
	for number := range p.Count {
		if p.Range(number).Length > 0 {
			r.Parts = append(r.Parts, Part{Of: p, Number: number})
		}
	}
	for range r.Parts {
		piece, err := r.Next(ctx)
		if err != nil {
			return err
		}
		if err := cmp.Or(visit(piece), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// Part names one piece.
type Part struct {
	Of     *Pieces
	Number int
}

// Ready reports whether reading the piece takes no round trip.
func (p Part) Ready() bool { return !p.Of.remote || Has(p.key()) }

func (p Part) key() Key { return Key{Object: p.Of.key, Part: p.Of.Kind, Index: int64(p.Number)} }

func (p Part) check(data []byte) error {
	if p.Of.Check == nil {
		return nil
	}
	return p.Of.Check(p.Number, data)
}

// isChecked and setChecked are for a piece of a mapped object.
func (p Part) isChecked() bool { return p.Of.checked[p.Number/32].Load()&(1<<(p.Number%32)) != 0 }

func (p Part) setChecked() { p.Of.checked[p.Number/32].Or(1 << (p.Number % 32)) }
