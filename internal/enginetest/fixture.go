package enginetest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin"
)

// Must returns the value of a step that is not under test, and panics if it failed.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check is [Must] for a step that returns only an error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Fixture is a stored table, and the vectors that it should hold.
type Fixture struct {
	T    *testing.T
	Path string
	// Vectors is indexed by row id, so it includes the rows that were deleted.
	Vectors [][]float32

	mu      sync.Mutex
	notices []string
}

// NoTable returns a fixture at a temporary path where nothing is stored yet.
func NoTable(t *testing.T) *Fixture {
	return &Fixture{T: t, Path: filepath.Join(t.TempDir(), "table")}
}

// NewFixture stores the vectors in a temporary table, whose column id is the row id.
func NewFixture(t *testing.T, vectors [][]float32) *Fixture { return NoTable(t).Append(vectors) }

// Append commits more rows.
func (f *Fixture) Append(vectors [][]float32) *Fixture {
	options := adjoin.ImportOptions{Mode: adjoin.Append}
	Must(adjoin.Import(f.T.Context(), f.Path, Records(len(f.Vectors), vectors), options))
	f.Vectors = slices.Concat(f.Vectors, vectors)
	return f
}

// Delete removes the rows that pass a filter.
func (f *Fixture) Delete(where string) *Fixture {
	_, _, err := f.Open().Delete(f.T.Context(), where, nil)
	Check(err)
	return f
}

// Index builds an index.
func (f *Fixture) Index(options adjoin.IndexOptions) *Fixture {
	Must(f.Open().Index(f.T.Context(), options))
	return f
}

// Optimize compacts the table and brings its indexes up to date.
func (f *Fixture) Optimize() *Fixture {
	Must(f.Open().Optimize(f.T.Context()))
	return f
}

// Open opens the table, and keeps its notices for [Fixture.Notices].
func (f *Fixture) Open(options ...adjoin.Option) *adjoin.Table {
	keepNotices := adjoin.WithNotices(func(message string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.notices = append(f.notices, message)
	})
	return Must(adjoin.Open(f.T.Context(), f.Path, append([]adjoin.Option{keepNotices}, options...)...))
}

// Latest opens the latest version.
func (f *Fixture) Latest(options ...adjoin.Option) *adjoin.Snapshot {
	return Must(f.Open(options...).Latest(f.T.Context()))
}

// Search searches the latest version.
func (f *Fixture) Search(queries [][]float32, options adjoin.SearchOptions) *adjoin.Result {
	return Must(f.Latest().Search(f.T.Context(), queries, options))
}

// Files returns the paths of the table's files that match a glob.
func (f *Fixture) Files(pattern string) []string {
	return Must(filepath.Glob(filepath.Join(f.Path, pattern)))
}

// indexBytes returns the model and the segment of the table's one index.
func (f *Fixture) indexBytes() []byte {
	model := Must(os.ReadFile(f.Files("_indexes/*.model")[0]))
	segment := Must(os.ReadFile(f.Files("_indexes/*.ivf")[0]))
	return slices.Concat(model, segment)
}

// Notices returns the notices since the last call, one a line.
func (f *Fixture) Notices() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	text := strings.Join(f.notices, "\n")
	f.notices = nil
	return text
}

// WantNotices fails unless the notices since the last look at them contain each phrase.
func (f *Fixture) WantNotices(phrases ...string) {
	f.T.Helper()
	notices := f.Notices()
	for _, phrase := range phrases {
		if !strings.Contains(notices, phrase) {
			f.T.Errorf("no notice says %q: %q", phrase, notices)
		}
	}
}

// WantOneAnswer fails unless the queries get the same answers, bit for bit, one by one and as a batch on any
// number of threads.
func (f *Fixture) WantOneAnswer(queries [][]float32, options adjoin.SearchOptions) {
	f.T.Helper()
	ctx := f.T.Context()
	snap := f.Latest(adjoin.WithThreads(1))
	var singles [][]adjoin.Neighbor
	for query := range slices.Chunk(queries, 1) {
		singles = append(singles, Must(snap.Search(ctx, query, options)).Neighbors[0])
	}
	for _, threads := range []int{1, 2, 8} {
		batch := Must(f.Latest(adjoin.WithThreads(threads)).Search(ctx, queries, options))
		if !SameAnswers(batch.Neighbors, singles) {
			f.T.Fatalf("a batch on %d threads differs from its single queries under %+v", threads, options)
		}
	}
}

// WantOneIndex indexes and searches the rows twice: on one thread, and on five with a memory budget of a quarter of
// the rows. It fails unless the indexes and the answers are the same, and the budget was kept.
func WantOneIndex(t *testing.T, rows, queries [][]float32) {
	t.Helper()
	indexAndSearch := func(threads int) ([]byte, *adjoin.Result) {
		f := NewFixture(t, rows)
		Must(f.Open(adjoin.WithThreads(threads)).Index(t.Context(), adjoin.IndexOptions{}))
		return f.indexBytes(), f.Search(queries, adjoin.SearchOptions{})
	}
	wantIndex, want := indexAndSearch(1)
	budget := int64(len(rows) * len(rows[0])) // one byte for each float32
	SetMemoryBudget(t, budget)
	gotIndex, got := indexAndSearch(5)

	if !bytes.Equal(gotIndex, wantIndex) {
		t.Error("the indexes differ")
	}
	if !SameAnswers(got.Neighbors, want.Neighbors) {
		t.Error("the answers differ")
	}
	if got.Stats.PeakVectorBytes > budget/8 {
		t.Errorf("%d bytes of vectors were held, with a budget of %d", got.Stats.PeakVectorBytes, budget)
	}
}

// Unstored returns the vectors as a snapshot that belongs to no table, as those of plain files do.
func Unstored(t *testing.T, vectors [][]float32) *adjoin.Snapshot {
	return Must(Must(adjoin.OpenSource(t.Context(), Records(0, vectors))).Latest(t.Context()))
}

// Join returns the neighbours of each left row and the statistics, as a search would.
func Join(t *testing.T, right *adjoin.Snapshot, left adjoin.Source, options adjoin.JoinOptions) *adjoin.Result {
	t.Helper()
	result := &adjoin.Result{}
	options.Stats = &result.Stats
	options.LeftSelect = []string{"_query"}
	options.Select = []string{"id"}
	growTo := func(queries int64) {
		for int64(len(result.Neighbors)) < queries {
			result.Neighbors = append(result.Neighbors, nil)
		}
	}
	for batch, err := range right.Join(t.Context(), left, options) {
		if err != nil {
			t.Fatal(err)
		}
		ids := batch.Column(1).(*array.Int64)
		distances := batch.Column(3).(*array.Float32)
		for row, query := range batch.Column(0).(*array.Int64).Int64Values() {
			growTo(query + 1)
			neighbor := adjoin.Neighbor{RowID: uint64(ids.Value(row)), Distance: distances.Value(row)}
			result.Neighbors[query] = append(result.Neighbors[query], neighbor)
		}
	}
	growTo(result.Stats.Queries)
	return result
}

// SetMemoryBudget sets the process's budget until the test ends.
func SetMemoryBudget(t *testing.T, bytes int64) {
	adjoin.SetMemoryBudget(bytes)
	t.Cleanup(func() { adjoin.SetMemoryBudget(0) })
}

// EachMetric runs a parallel subtest for each metric.
func EachMetric(t *testing.T, test func(t *testing.T, metric adjoin.Metric)) {
	for _, metric := range Metrics {
		t.Run(string(metric), func(t *testing.T) {
			t.Parallel()
			test(t, metric)
		})
	}
}

// EachKind runs a parallel subtest for each kind of index besides the default.
func EachKind(t *testing.T, test func(t *testing.T, kind adjoin.IndexOptions)) {
	for _, kind := range []adjoin.IndexOptions{
		{Kind: "flat"},
		{Kind: "sq"},
		{Kind: "pq"},
		{Kind: "pq", Bits: 8},
		{Kind: "rq", Bits: 2},
		{Kind: "rq", Bits: 7, Lean: true},
		{Kind: "hnsw", Partitions: 2},
		{Kind: "graph"},
	} {
		t.Run(fmt.Sprint(kind.Kind, kind.Bits), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}
