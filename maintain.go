package adjoin

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/query"
	"github.com/adjoindb/adjoin/internal/table"
)

// stored returns what f does, unless the table is plain files or a stream.
func stored[T any](t *Table, f func() (T, error)) (none T, err error) {
	if t.store == nil {
		return none, fault.New(ErrOption, "%s is not a table, and has no versions: import it first", t.fixed.Name)
	}
	return guarded(f)
}

func (t *Table) change(f func() (*table.Snapshot, error)) (*Snapshot, error) {
	return pinned(t.env, func() (*table.Snapshot, error) { return stored(t, f) })
}

// At pins the version that a number or a tag names.
func (t *Table) At(ctx context.Context, version string) (*Snapshot, error) {
	return t.change(func() (*table.Snapshot, error) { return table.At(ctx, t.store, version) })
}

// Delete removes the rows for which an SQL predicate is true, and returns the latest version and their count.
func (t *Table) Delete(ctx context.Context, where string, params Params) (latest *Snapshot, rows int64, err error) {
	latest, err = t.change(func() (snap *table.Snapshot, err error) {
		snap, rows, err = table.Delete(ctx, t.env, t.store, where, params)
		return snap, err
	})
	return latest, rows, err
}

// Optimize compacts fragments and brings the indexes up to date, and returns the latest version. Rows and their
// ids do not change. With nothing to do, it commits nothing.
func (t *Table) Optimize(ctx context.Context) (*Snapshot, error) {
	return t.change(func() (*table.Snapshot, error) {
		latest, err := t.latest(ctx)
		if err != nil {
			return nil, err
		}
		return query.Optimize(ctx, t.env, latest)
	})
}

// Restore commits a new version with the rows and indexes of the one that a number or a tag names.
func (t *Table) Restore(ctx context.Context, version string) (*Snapshot, error) {
	return t.change(func() (*table.Snapshot, error) { return table.Restore(ctx, t.store, version) })
}

// Tag names a version, or the latest if that is empty, and returns its number. Vacuum keeps tagged versions.
func (t *Table) Tag(ctx context.Context, tag, version string) (uint64, error) {
	return stored(t, func() (uint64, error) { return table.Tag(ctx, t.store, tag, version) })
}

// Untag removes a tag.
func (t *Table) Untag(ctx context.Context, tag string) error {
	_, err := stored(t, func() (any, error) { return nil, table.Untag(ctx, t.store, tag) })
	return err
}

// Commit describes a version.
type Commit struct {
	Version   uint64    `json:"version"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	Rows      int64     `json:"rows"`
	Tags      []string  `json:"tags"`
}

// History lists the versions that can be opened, newest first.
func (t *Table) History(ctx context.Context) ([]Commit, error) {
	return stored(t, func() (commits []Commit, err error) {
		kept, err := table.History(ctx, t.store)
		for _, m := range kept {
			commit := Commit{m.Version, m.Time, m.Operation, m.Rows, []string{}}
			for _, tag := range slices.Sorted(maps.Keys(kept[0].Tags)) {
				if kept[0].Tags[tag] == m.Version {
					commit.Tags = append(commit.Tags, tag)
				}
			}
			commits = append(commits, commit)
		}
		return commits, err
	})
}

// VacuumOptions configures [Table.Vacuum].
type VacuumOptions struct {
	// OlderThan is seven days if nil. It must exceed the length of any read or write under way: those that
	// began earlier may fail, though never wrongly.
	OlderThan *time.Duration
	// DryRun only reports.
	DryRun bool
}

// Vacuumed is what a vacuum removed.
type Vacuumed struct {
	Versions []uint64
	// Files are named within the table.
	Files []string
	Bytes int64
}

// Vacuum drops the untagged versions that were superseded long enough ago, and removes the files that no other
// version needs. It never removes a file that was left in place.
func (t *Table) Vacuum(ctx context.Context, options VacuumOptions) (Vacuumed, error) {
	return stored(t, func() (removed Vacuumed, err error) {
		age := 7 * 24 * time.Hour
		if options.OlderThan != nil {
			age = *options.OlderThan
		}
		if age < 0 {
			return removed, fault.New(ErrOption, "the age to vacuum from cannot be negative")
		}
		garbage, err := table.Vacuum(ctx, t.store, age, options.DryRun)
		removed.Versions = garbage.Versions
		for _, file := range garbage.Files {
			removed.Files, removed.Bytes = append(removed.Files, file.Name), removed.Bytes+file.Size
		}
		return removed, err
	})
}

// Verified counts what [Table.Verify] checked.
type Verified struct{ Versions, Files int }

// Verify checks every checksum and reference of every version. Its error names each file that is damaged or gone.
func (t *Table) Verify(ctx context.Context) (Verified, error) {
	return stored(t, func() (checked Verified, err error) {
		checked.Versions, checked.Files, err = table.Verify(ctx, t.env, t.store)
		return checked, err
	})
}

// ExportOptions configures [Snapshot.Export].
type ExportOptions struct {
	// Where is an SQL predicate that the rows pass.
	Where  string
	Params Params
	// Select lists the columns, and may name _rowid. Nil means all, vectors included.
	Select []string
	// AllowRows and BlockRows are as in [SearchOptions].
	AllowRows, BlockRows *RowSet
	// Parts, unless 0, divides the row ids into so many even ranges, for parallel readers. Part, from 0, is the one to yield.
	Part, Parts int
}

// Export yields exactly the version's rows, in order of id, as [Snapshot.Join] yields its own.
func (s *Snapshot) Export(ctx context.Context, options ExportOptions) iter.Seq2[arrow.RecordBatch, error] {
	return guardedBatches(func(emit func(arrow.RecordBatch) error) error {
		if options.Part < 0 || options.Parts < 0 || options.Part >= max(options.Parts, 1) {
			return fault.New(ErrOption, "there is no part %d of %d: they count from 0", options.Part, options.Parts)
		}
		where, err := query.Compile(s.snap, options.Where, options.Params)
		if err != nil {
			return err
		}
		domain, err := s.snap.Domain(ctx, s.env, table.Filter{Where: where, Allow: options.AllowRows.unwrap(), Block: options.BlockRows.unwrap(),
			Part: options.Part, Parts: options.Parts})
		if err != nil {
			return err
		}
		return query.Export(ctx, s.env, s.snap, domain, options.Select, emit)
	})
}
