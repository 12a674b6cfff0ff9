package storage

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/adjoindb/adjoin"
	. "github.com/adjoindb/adjoin/internal/enginetest"
	"github.com/adjoindb/adjoin/internal/index/ivf"
	"github.com/adjoindb/adjoin/internal/s3test"
)

// These tables are small, so that probing would mostly be the cheaper way.
func init() { ivf.WalkWherePossible = true }

// graphTable has two segments.
func graphTable(t *testing.T) (f *Fixture, queries [][]float32) {
	data := Clustered(Seeded(80), 1060, 12, 6, 1)
	f = NewFixture(t, data[:1000]).Index(adjoin.IndexOptions{Kind: "graph"})
	return f.Append(data[1000:1040]).Optimize(), data[1040:]
}

func TestAGraphOnS3WalksOnlyOncePrewarmed(t *testing.T) {
	ctx := t.Context()
	f, queries := graphTable(t)
	bare := adjoin.SearchOptions{Select: []string{}}
	onDisk := f.Search(queries, bare)
	server := s3test.Start(t)

	snap := upload(f, server)
	for range 2 { // whatever the cache has by now
		if way := Must(snap.Search(ctx, queries, bare)).Stats.Settings.Way; way != "" {
			t.Errorf("a cold search took the way %q", way)
		}
	}
	if slices.ContainsFunc(server.Requests(), func(r s3test.Request) bool { return strings.HasSuffix(r.Key, ".graph") }) {
		t.Error("a cold search read the links")
	}

	Check(snap.Prewarm(ctx))
	server.Reset()
	warm := Must(snap.Search(ctx, queries, bare))
	if warm.Stats.Settings.Way != "graph" || !SameAnswers(warm.Neighbors, onDisk.Neighbors) {
		t.Errorf("a prewarmed search under %+v differs from one on disk", warm.Stats.Settings)
	}

	replayed := Must(upload(f, server).Search(ctx, queries, adjoin.SearchOptions{Settings: &onDisk.Stats.Settings}))
	if !SameAnswers(replayed.Neighbors, onDisk.Neighbors) {
		t.Error("a cold replay differs")
	}
}

func TestLinksAreKeptCheckedAndCounted(t *testing.T) {
	t.Parallel()
	original, queries := graphTable(t)
	Check(vacuuming(anyAge)(original))
	var bytes int64
	for _, path := range original.Files("_indexes/*") {
		bytes += Must(os.Stat(path)).Size()
	}
	if info := original.Latest().Info().Indexes[0]; len(original.Files("_indexes/*.graph")) != 1 || info.Bytes != bytes {
		t.Fatalf("after a vacuum, %+v has the files %v", info, original.Files("_indexes/*"))
	}

	f := copyOf(t, original)
	links := f.Files("_indexes/*.graph")[0]
	for place := 0.0; place < 1; place += 0.01 {
		flipBit(links, place)
	}
	_, searching := f.Latest().Search(t.Context(), queries, adjoin.SearchOptions{})
	_, verifying := f.Open().Verify(t.Context())
	f.Vectors = original.Vectors
	_, extending := f.Append(queries[:1]).Open().Optimize(t.Context())
	for _, err := range []error{searching, verifying, extending} {
		if !reportsDamage(err, links) {
			t.Errorf("damaged links gave %v", err)
		}
	}
}

func TestOnlyAGraphRaisesTheFormat(t *testing.T) {
	t.Parallel()
	f := NewFixture(t, Line(300))
	for _, c := range []struct{ kind, want string }{{"rq", `"format":1`}, {"graph", `"format":2`}} {
		f.Index(adjoin.IndexOptions{Kind: c.kind})
		if latest := string(Must(os.ReadFile(f.Files("_versions/*")[0]))); !strings.Contains(latest, c.want) {
			t.Errorf("with %s, the manifest is %s", c.kind, latest)
		}
	}
}
