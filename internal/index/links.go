package index

import (
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/work"
)

// Links is what a manifest records of the file that links the rows of all an index's segments to each other.
type Links struct {
	File
	// NodeBytes is the size of each row's part, which ends in its checksum.
	NodeBytes int64 `json:"node_bytes"`
}

// Pieces opens the file, in checked pieces of whole nodes.
func (l Links) Pieces(ctx context.Context, objects store.Objects) (*store.Pieces, error) {
	const nodesPerPiece = 64
	object, err := store.MapObject(ctx, objects, l.Info())
	if err != nil {
		return nil, err
	}
	layout := store.Blocks("links", store.Range{Length: l.Size}, nodesPerPiece*max(l.NodeBytes, 1))
	layout.Check = CheckRuns(objects.URI(l.Name), max(l.NodeBytes, 1))
	return object.Pieces(layout), nil
}

// CheckRuns returns the check of a file's pieces in which each run of so many bytes, or else the whole piece, ends in
// its checksum.
func CheckRuns(uri string, run int64) func(number int, data []byte) error {
	return func(_ int, data []byte) error {
		for part := range slices.Chunk(data, int(run)) {
			if !Sealed(part) {
				return Damaged(uri, ErrChecksum)
			}
		}
		return nil
	}
}

// Linked is an Index that has a second way to search: a walk along links between its rows.
type Linked interface {
	Index

	// Link stores the links of a calibrated index. Earlier, unless nil, has those of its first segments.
	Link(ctx context.Context, env work.Env, objects store.Objects, earlier *Links) (Links, error)
	// UseLinks says where they are. It reads nothing, and must come before any search.
	UseLinks(objects store.Objects, links Links)
	// CalibrateWalks adds to what Calibrate learnt from the same examples.
	CalibrateWalks(ctx context.Context, env work.Env, examples []Example, ks []int) error
	// Ways compares the two ways for a scope, given a rule that [Planner.Rule] chose without knobs.
	Ways(scope Scope, rule Rule, k int) Ways
}

// Ways is what each way would take for one query, in nanoseconds. Those are the mean of its time alone and in a batch.
type Ways struct {
	Probing float64
	// Walking is +Inf where no walk is known to reach the target.
	Walking float64
	// Rule is the one that walks.
	Rule Rule
}

// Linkable is an Index that can tell what links would do for it.
type Linkable interface {
	// LinksGain estimates how many times as fast they would make single queries for the usual k and recall, and their
	// size. Both are 0 where it could have none, or has them.
	LinksGain() (times float64, bytes int64)
}
