package graph

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Neighbors is how many of each row's nearest its links are chosen from, beside the rows that have it among theirs.
// On glosses, 32 made walks 7% longer and 80 only 2% shorter.
const Neighbors = 48

// Input is what links are made from.
type Input struct {
	Codec *quant.RaBitQ
	// Rows are in the codec's space, by position.
	Rows kmeans.Rows
	// Earlier has the checked nodes of the first rows, if those were linked before. Only the nodes that a later row
	// has among its neighbours are made again.
	Earlier []byte
	// Search passes to found the positions of rows that are likely to be nearest to each row from first up to end,
	// but for itself. It may call found from several goroutines.
	Search func(ctx context.Context, first, end int, found func(row int, near []uint32)) error
}

// builder is a build under way. Its arrays have a part for each row.
type builder struct {
	Input
	env       work.Env
	nodeBytes int
	// firstNew is the first row without an earlier node.
	firstNew int

	rotated store.Array[float32]
	// nearest has, for each new row, Neighbors keys of a squared distance and a position, padded with noKey.
	nearest store.Array[topk.Key]
	// reverse lists, for each row, the new rows that have it among their nearest. reverseEnd has where each list ends.
	reverse    store.Array[topk.Key]
	reverseEnd store.Array[int]
}

const noKey = ^topk.Key(0)

// Write stores the node of each row in turn. The same input always gives the same bytes.
func Write(ctx context.Context, env work.Env, input Input, out io.Writer) error {
	b := &builder{Input: input, env: env, nodeBytes: NodeBytes(input.Codec)}
	b.firstNew = len(input.Earlier) / b.nodeBytes
	defer b.close()
	for _, step := range []func(context.Context) error{b.rotate, b.findNearest, b.listReverse} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return b.writeNodes(ctx, out)
}

func (b *builder) close() {
	b.rotated.Close()
	b.nearest.Close()
	b.reverse.Close()
	b.reverseEnd.Close()
}

func (b *builder) row(position uint32) []float32 {
	dim := b.Codec.RotatedDim()
	return b.rotated.Values[int(position)*dim:][:dim]
}

func (b *builder) rotate(ctx context.Context) error {
	const rowsPerTask = 1024
	if err := b.rotated.Make(b.Rows.Len * b.Codec.RotatedDim()); err != nil {
		return err
	}
	return b.env.Spans(ctx, b.Rows.Len, rowsPerTask, func(_, lo, hi int) error {
		for row := lo; row < hi; row++ {
			values := b.row(uint32(row))
			b.Rows.LoadInOrder(values[:b.Rows.Dim], row)
			b.Codec.Rotate(values, values[:b.Rows.Dim])
		}
		return nil
	})
}

func (b *builder) nearestOf(row int) []topk.Key {
	return b.nearest.Values[(row-b.firstNew)*Neighbors:][:Neighbors]
}

func (b *builder) findNearest(ctx context.Context) error {
	const mostRows, budgetShare = 8192, 32
	if err := b.nearest.Make((b.Rows.Len - b.firstNew) * Neighbors); err != nil {
		return err
	}
	progress := b.env.Stage("join", int64(b.Rows.Len-b.firstNew))
	batch := int(max(1, min(mostRows, work.Memory()/budgetShare/int64(4*b.Rows.Dim))))
	for first := b.firstNew; first < b.Rows.Len; first += batch {
		end := min(first+batch, b.Rows.Len)
		if err := b.Search(ctx, first, end, b.keepNearest); err != nil {
			return err
		}
		progress(end - first)
	}
	return nil
}

// keepNearest records the nearest of some rows to one.
func (b *builder) keepNearest(row int, near []uint32) {
	var buffer [256]topk.Key
	keys := b.measure(buffer[:0], uint32(row), near)
	if len(keys) > Neighbors {
		topk.Select(keys, Neighbors)
	}
	kept := b.nearestOf(row)
	for i := copy(kept, keys); i < len(kept); i++ {
		kept[i] = noKey
	}
}

// measure appends a key for each of some rows, with its squared distance from one.
func (b *builder) measure(keys []topk.Key, from uint32, others []uint32) []topk.Key {
	const ahead = 2
	for i, other := range others {
		if i+ahead < len(others) {
			simd.Prefetch(vector.Bytes(b.row(others[i+ahead])))
		}
		keys = append(keys, topk.NewKey(simd.SquaredDistance(b.row(from), b.row(other), 1), other))
	}
	return keys
}

// listReverse is a counting sort: reverseEnd has each list's length, then its start, and at last its end.
func (b *builder) listReverse(ctx context.Context) error {
	if err := errors.Join(b.reverseEnd.Make(b.Rows.Len), b.reverse.Make(len(b.nearest.Values))); err != nil {
		return err
	}
	next := b.reverseEnd.Values
	for _, key := range b.nearest.Values {
		if key != noKey {
			next[key.Position()]++
		}
	}
	total := 0
	for row, count := range next {
		next[row] = total
		total += count
	}
	for row := b.firstNew; row < b.Rows.Len && ctx.Err() == nil; row++ {
		for _, key := range b.nearestOf(row) {
			if key != noKey {
				b.reverse.Values[next[key.Position()]] = topk.NewKey(key.Score(), uint32(row))
				next[key.Position()]++
			}
		}
	}
	return ctx.Err()
}

func (b *builder) reverseOf(row int) []topk.Key {
	start := 0
	if row > 0 {
		start = b.reverseEnd.Values[row-1]
	}
	return b.reverse.Values[start:b.reverseEnd.Values[row]]
}

func (b *builder) writeNodes(ctx context.Context, out io.Writer) error {
	const mostBytes, budgetShare, rowsPerTask = 8 << 20, 32, 64
	defer runtime.KeepAlive(b)
	batch := max(1, int(min(mostBytes, work.Memory()/budgetShare))/b.nodeBytes)
	buffer := make([]byte, min(batch, b.Rows.Len)*b.nodeBytes)
	linkers := make([]linker, b.env.Workers())
	progress := b.env.Stage("link", int64(b.Rows.Len))
	for first := 0; first < b.Rows.Len; first += batch {
		rows := min(batch, b.Rows.Len-first)
		err := b.env.Spans(ctx, rows, rowsPerTask, func(worker, lo, hi int) error {
			for i := lo; i < hi; i++ {
				linkers[worker].makeNode(b, buffer[i*b.nodeBytes:][:b.nodeBytes], first+i)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if _, err := out.Write(buffer[:rows*b.nodeBytes]); err != nil {
			return err
		}
		progress(rows)
	}
	return nil
}

// linker is one worker's buffers.
type linker struct {
	candidates []topk.Key
	chooser    chooser
	linked     [][]float32
	scratch    quant.Scratch
}

// makeNode overwrites n with a row's node.
func (l *linker) makeNode(b *builder, n node, row int) {
	l.candidates = append(l.candidates[:0], b.reverseOf(row)...)
	if row >= b.firstNew {
		l.candidates = append(l.candidates, b.nearestOf(row)...)
	} else {
		copy(n, b.Earlier[row*b.nodeBytes:])
		if len(l.candidates) == 0 {
			return
		}
		earlier := slices.DeleteFunc(n.links()[:], func(link uint32) bool { return link == quant.NoPosition })
		l.candidates = b.measure(l.candidates, uint32(row), earlier)
	}

	links := n.links()
	for i := range links {
		links[i] = quant.NoPosition
	}
	l.linked = l.linked[:0]
	for i, key := range l.chooser.choose(l.candidates, b.row) {
		links[i] = key.Position()
		l.linked = append(l.linked, b.row(key.Position()))
	}
	b.Codec.EncodeBlock(&l.scratch, n.block(), b.row(uint32(row)), l.linked)
	n.seal()
}
