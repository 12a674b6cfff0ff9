package graph

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

const dim = 24

var codec = quant.NewRaBitQ(dim, 1, false, 1)

// points returns vectors whose values are normal around a centre.
func points(seed uint64, count int, centre float64) [][]float32 {
	rng := rand.New(rand.NewPCG(seed, 0))
	vectors := kmeans.NewVectors(count, dim)
	for _, values := range vectors {
		for d := range values {
			values[d] = float32(centre + rng.NormFloat64())
		}
	}
	return vectors
}

// byDistance returns the positions of the rows, nearest first.
func byDistance(rows [][]float32, query []float32) (positions []uint32) {
	keys := make([]topk.Key, len(rows))
	for i, row := range rows {
		keys[i] = topk.NewKey(simd.SquaredDistance(query, row, 1), uint32(i))
	}
	slices.Sort(keys)
	for _, key := range keys {
		positions = append(positions, key.Position())
	}
	return positions
}

// link returns the nodes of rows, whose neighbours it finds by brute force.
func link(t *testing.T, rows [][]float32, earlier []byte, threads int) []byte {
	input := Input{
		Codec:   codec,
		Rows:    kmeans.Rows{Len: len(rows), Dim: dim, Load: func(dst []float32, i int) { copy(dst, rows[i]) }},
		Earlier: earlier,
		Search: func(_ context.Context, first, end int, found func(int, []uint32)) error {
			for row := first; row < end; row++ {
				others := slices.DeleteFunc(byDistance(rows, rows[row]), func(at uint32) bool { return int(at) == row })
				found(row, others[:min(len(others), 2*Neighbors)])
			}
			return nil
		},
	}
	var out bytes.Buffer
	if err := Write(t.Context(), work.Env{Threads: threads}, input, &out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func open(t *testing.T, rows [][]float32, nodes []byte) *Graph {
	layout := index.Records{Dim: dim}
	staged, err := index.Stage(index.Input{
		Records: layout,
		EndID:   uint64(len(rows)),
		Rows: func(yield func([]vector.Row, error) bool) {
			for id, values := range rows {
				row, _ := vector.L2.Row(uint64(id), values)
				yield([]vector.Row{row}, nil)
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	var records []byte
	for i := range rows {
		records = append(records, staged.Record(i)...)
	}
	vectors := NewVectors(layout)
	vectors.Add(Run{Records: records, URI: "vectors"})
	return New(Files{Vectors: *vectors, Codec: codec, Metric: vector.L2, Scale: 1, Nodes: nodes, NodesURI: "nodes"})
}

// start readies a walk for ten rows, from the first row.
func start(g *Graph, values []float32, reach float32, members Members) *Walker {
	row, _ := vector.L2.Row(0, values)
	codes := &quant.Query{Vector: values, Square: row.Square, Exact: row, Skip: quant.NoPosition}
	codec.Prepare(new(quant.Scratch), codes)
	var w Walker
	w.Start(g, &Query{
		Walk:    index.Walk{K: 10, Reach: reach, Steps: math.MaxInt},
		Codes:   codes,
		Scoring: quant.Scoring{Scale: 1, Squared: true},
		Members: members,
		Entries: []topk.Key{topk.NewKey(0, 0)},
	})
	return &w
}

type evenRows struct{}

func (evenRows) Has(position uint32) bool { return position%2 == 0 }

func wantNearest(t *testing.T, g *Graph, rows, queries [][]float32) {
	t.Helper()
	for _, members := range []Members{nil, evenRows{}} {
		for _, query := range queries {
			const reach = 0.6
			w := start(g, query, reach, members)
			if err := w.RunTo(reach); err != nil {
				t.Fatal(err)
			}
			want := slices.DeleteFunc(byDistance(rows, query), func(at uint32) bool { return members != nil && at%2 == 1 })
			if !slices.EqualFunc(w.Hits, want[:10], func(hit topk.Hit, at uint32) bool { return hit.RowID == uint64(at) }) {
				t.Fatalf("found %v, want %v", w.Hits, want[:10])
			}
		}
	}
}

// Far from the origin, the query's own lookup tables would tell no row from another.
func TestAWideWalkFindsTheNearest(t *testing.T) {
	for _, centre := range []float64{0, 1000} {
		rows := points(1, 500, centre)
		wantNearest(t, open(t, rows, link(t, rows, nil, 1)), rows, points(2, 20, centre))
	}
}

func TestNodesHaveDistinctLinksOnAnyThreads(t *testing.T) {
	for _, count := range []int{0, 1, 2, Degree, 300} {
		rows := slices.Concat(points(3, count-count/3, 0), slices.Repeat(points(4, 1, 0), count/3))
		nodes := link(t, rows, nil, 1)
		if len(nodes) != count*NodeBytes(codec) || !bytes.Equal(nodes, link(t, rows, nil, 5)) {
			t.Fatalf("the nodes of %d rows have the wrong size, or depend on the threads", count)
		}
		g := open(t, rows, nodes)
		for row := range uint32(count) {
			links := slices.Sorted(slices.Values(g.node(row).links()[:]))
			links = slices.DeleteFunc(slices.Compact(links), func(link uint32) bool { return link == quant.NoPosition })
			if len(links) != min(Degree, count-1) || slices.Contains(links, row) {
				t.Fatalf("row %d of %d has the links %v", row, count, links)
			}
		}
	}
}

func TestAddedRowsAreFoundAndChangeOnlyNearNodes(t *testing.T) {
	rows := points(5, 602, 0)
	earlier := link(t, rows[:600], nil, 1)
	nodes := link(t, rows, earlier, 2)
	changed := 0
	for at := 0; at < len(earlier); at += NodeBytes(codec) {
		if !bytes.Equal(nodes[at:][:NodeBytes(codec)], earlier[at:][:NodeBytes(codec)]) {
			changed++
		}
	}
	if changed == 0 || changed > 2*Neighbors {
		t.Errorf("%d nodes changed", changed)
	}
	wantNearest(t, open(t, rows, nodes), rows, rows[598:])
}

func TestALinkIsPassedOverForOneInANewDirection(t *testing.T) {
	// The first rows lie in a line from the origin, and the last on the other side of it.
	rows := kmeans.NewVectors(Degree+2, dim)
	var candidates []topk.Key
	for i, row := range rows {
		row[0] = float32(i + 1)
		candidates = append(candidates, topk.NewKey(row[0]*row[0], uint32(i)))
	}
	rows[Degree+1][0] *= -1
	kept := new(chooser).choose(candidates, func(position uint32) []float32 { return rows[position] })
	if len(kept) != Degree || kept[0].Position() != 0 || kept[1].Position() != Degree+1 || kept[2].Position() != 1 {
		t.Errorf("kept %v", kept)
	}
}

func TestAWalkNamesADamagedFile(t *testing.T) {
	rows := points(6, 50, 0)
	for name, damage := range map[string]func(*Graph){
		"nodes":   func(g *Graph) { g.node(0)[0] ^= 1 },
		"vectors": func(g *Graph) { g.Record(0)[0] ^= 1 },
	} {
		g := open(t, rows, link(t, rows, nil, 1))
		damage(g)
		err := start(g, rows[1], 0, nil).RunTo(0)
		if !errors.Is(err, fault.ErrDamaged) || !bytes.HasPrefix([]byte(err.Error()), []byte(name)) {
			t.Errorf("damaged %s gave %v", name, err)
		}
	}
}

func TestQueueAndVisitedAgreeWithPlainOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 0))
	var q queue
	var sorted []topk.Key
	var v visited
	v.reset()
	seen := map[uint32]bool{}
	for range 20_000 {
		position := rng.Uint32N(5000)
		if v.oneIfLikelyNew(position) == 0 && !seen[position] || v.add(position) == seen[position] {
			t.Fatalf("the set is wrong about %d", position)
		}
		seen[position] = true

		if len(sorted) > 0 && rng.IntN(2) == 0 {
			if q.least() != sorted[0] {
				t.Fatalf("the least is %v, want %v", q.least(), sorted[0])
			}
			q.pop()
			sorted = sorted[1:]
			continue
		}
		key := topk.NewKey(float32(rng.IntN(50)), position)
		q.push(key)
		at, _ := slices.BinarySearch(sorted, key)
		sorted = slices.Insert(sorted, at, key)
	}
}
