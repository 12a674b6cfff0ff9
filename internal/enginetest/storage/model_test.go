package storage

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/adjoindb/adjoin"
	. "github.com/adjoindb/adjoin/internal/enginetest"
)

// model makes random changes both to a table and to plain maps of what it should hold.
type model struct {
	*Fixture
	rng   *rand.Rand
	kinds []adjoin.IndexOptions
	// keys has the key of each live row, by row id.
	keys map[int]int
	// past has the keys of each version that can be restored.
	past map[uint64]map[int]int
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (m *model) randomVectors(rows int) [][]float32 { return Clustered(m.rng, rows, 6, 3, 2) }

// change makes one random change.
func (m *model) change() {
	operation := pick(m.rng,
		"append", "append", "upsert", "upsert", "delete", "delete", "optimize", "optimize",
		"index", "vacuum", "restore", "overwrite")
	m.T.Log(operation)
	switch operation {
	case "append", "upsert", "overwrite":
		m.write(adjoin.Mode(operation))
	case "delete":
		m.delete()
	case "optimize":
		m.optimize()
	case "index":
		m.Index(pick(m.rng, m.kinds...))
	case "vacuum":
		Check(vacuuming(anyAge)(m.Fixture))
		Must(m.Open().Verify(m.T.Context()))
		clear(m.past)
	case "restore":
		version := pick(m.rng, slices.Sorted(maps.Keys(m.past))...)
		Check(restoring(fmt.Sprint(version))(m.Fixture))
		m.keys = maps.Clone(m.past[version])
	}
}

func (m *model) write(mode adjoin.Mode) {
	firstKey := m.rng.IntN(170)
	vectors := m.randomVectors(1 + m.rng.IntN(100))
	vectors[0] = nil
	options := adjoin.ImportOptions{Mode: mode}
	switch mode {
	case adjoin.Overwrite:
		clear(m.keys)
	case adjoin.Upsert:
		options = upsertByID
		maps.DeleteFunc(m.keys, func(_, key int) bool { return key >= firstKey && key < firstKey+len(vectors) })
	}
	Must(adjoin.Import(m.T.Context(), m.Path, Records(firstKey, vectors), options))
	for i, vector := range vectors {
		m.keys[len(m.Vectors)] = firstKey + i
		m.Vectors = append(m.Vectors, vector)
	}
}

func (m *model) delete() {
	divisor := 1 + m.rng.IntN(30)
	before := len(m.keys)
	maps.DeleteFunc(m.keys, func(_, key int) bool { return key%divisor == 0 })
	_, deleted, err := m.Open().Delete(m.T.Context(), "id % $n = 0", adjoin.Params{"n": divisor})
	if want := before - len(m.keys); err != nil || int(deleted) != want {
		m.T.Fatalf("deleted %d rows, want %d: %v", deleted, want, err)
	}
}

func (m *model) optimize() {
	table := m.Open()
	once := Must(table.Optimize(m.T.Context())).Info()
	twice := Must(table.Optimize(m.T.Context())).Info()
	if twice.Version != once.Version || once.Fragments > 1 {
		m.T.Fatalf("optimizing gave %+v, and again %+v", once, twice)
	}
}

// check compares the latest version's rows and answers with the model's, and remembers it for a restore.
func (m *model) check() {
	snap := m.Latest()
	m.past[snap.Info().Version] = maps.Clone(m.keys)
	if got := keysByRowID(m.T, snap); !maps.Equal(got, m.keys) || snap.Info().Rows != int64(len(m.keys)) {
		m.T.Fatalf("the table has %d rows, and the model %d", len(got), len(m.keys))
	}

	queries := m.randomVectors(14)
	oracle := m.Oracle(adjoin.L2, queries)
	thorough := []adjoin.SearchOptions{
		{Exact: true},
		{NProbes: 999, Refine: new(999)},
		{NProbes: 999, Refine: new(999), Where: "id % 3 > 0"},
	}
	if indexes := snap.Info().Indexes; len(indexes) > 0 && indexes[0].Kind == "graph" && indexes[0].Segments > 0 {
		everywhere := &adjoin.Settings{Plan: "index", Metric: adjoin.L2, Recall: DefaultRecall}
		everywhere.Probing = adjoin.Probing{Probes: 999, MaxProbes: 999, Refine: 999}
		everywhere.Way = "graph"
		everywhere.Walk = adjoin.Walk{K: DefaultK, Probes: 999, Reach: 999, Steps: 9999}
		thorough = append(thorough, adjoin.SearchOptions{Settings: everywhere})
	}
	for _, options := range thorough {
		allowed := func(rowID int) bool {
			key, live := m.keys[rowID]
			return live && (options.Where == "" || key%3 > 0)
		}
		result := oracle.Among(allowed).WantExact(options)
		if !SameAnswers(result.Neighbors[3:4], m.Search(queries[3:4], options).Neighbors) {
			m.T.Fatalf("under %+v, a batch differs from a single search", options)
		}
		for _, neighbor := range result.Neighbors[0] {
			if key := result.Values(neighbor)["id"]; key != int64(m.keys[int(neighbor.RowID)]) {
				m.T.Fatalf("row %d has the key %v", neighbor.RowID, key)
			}
		}
	}
}

func TestTableFollowsItsModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(9) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := &model{
				Fixture: NewFixture(t, nil),
				rng:     Seeded(seed),
				kinds:   []adjoin.IndexOptions{{}, {Lean: true}, {Kind: "sq"}, {Kind: "flat"}},
				keys:    map[int]int{},
				past:    map[uint64]map[int]int{},
			}
			if seed%3 == 2 {
				m.kinds = []adjoin.IndexOptions{{Kind: "graph"}}
				m.Index(m.kinds[0])
			}
			m.check()
			for len(m.Vectors) < 1000 && !t.Failed() {
				m.change()
				m.check()
			}
		})
	}
}
