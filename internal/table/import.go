package table

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/work"
)

// Mode says what an import does to its table.
type Mode string

// The modes.
const (
	Create Mode = "create"
	Append Mode = "append"
)

// importer is one import: rows to add, and what they must agree with.
type importer struct {
	transaction
	mode       Mode
	source     string
	schema     *arrow.Schema
	dimensions columns.Dimensions
}

// Import copies a stream into the table.
func Import(ctx context.Context, env work.Env, st store.Store, mode Mode, stream columns.Stream) (*Snapshot, error) {
	schema, err := formats.Stored(ctx, stream.Schema)
	if err != nil {
		return nil, err
	}
	im, err := beginImport(ctx, st, mode, stream.Name, schema)
	if err != nil {
		return nil, err
	}
	defer im.abort(ctx)
	fragments, err := writeFragments(ctx, st, stream.Schema, checked(env, stream, im.dimensions))
	for _, fragment := range fragments {
		im.written = append(im.written, fragment.Name)
	}
	if err != nil {
		return nil, err
	}
	return im.finish(ctx, fragments)
}

// ImportInPlace adds the files of a Plain snapshot to the table without copying them, except those that it
// already has. It reads their vectors once, to check the lengths.
func ImportInPlace(ctx context.Context, env work.Env, st store.Store, mode Mode, plain *Snapshot) (*Snapshot, error) {
	if plain == nil || plain.Stored() || slices.ContainsFunc(plain.Fragments, func(f Fragment) bool { return !f.InPlace }) {
		return nil, fault.New(fault.ErrOption, "only plain Parquet files can be left in place")
	}
	im, err := beginImport(ctx, st, mode, plain.Name, plain.Schema)
	if err != nil {
		return nil, err
	}
	for _, err := range checked(env, plain.Scan(ctx, env, im.dimensions.Vectors(), plain.All()), im.dimensions) {
		if err != nil {
			return nil, err
		}
	}
	return im.finish(ctx, plain.Fragments)
}

// beginImport refuses what it can before any row is read.
func beginImport(ctx context.Context, st store.Store, mode Mode, source string, schema *arrow.Schema) (*importer, error) {
	if mode != Create && mode != Append {
		return nil, fault.New(fault.ErrOption, "unknown mode %q: use create or append", mode)
	}
	im := &importer{transaction{store: st}, mode, source, schema, columns.NewDimensions(schema)}
	latest, err := latestManifest(ctx, st)
	if err != nil {
		return nil, err
	}
	if latest == nil {
		return im, checkVacant(ctx, st)
	}
	if err := im.fit(latest); err != nil {
		return nil, err
	}
	im.dimensions = maps.Clone(latest.Dimensions)
	return im, nil
}

// ownName matches what a table's writers store, finished or not.
var ownName = regexp.MustCompile(`^(_latest|_versions/\d{20}\.json|(data|_indexes|_rows)/[0-9a-f-]{36}\.\w+|(\w+/)?\.\w+\.tmp)$`)

// checkVacant allows the files of another writer that is creating the table, or died doing so.
func checkVacant(ctx context.Context, st store.Store) error {
	objects, err := st.List(ctx, "")
	for _, object := range objects {
		if !ownName.MatchString(object.Name) {
			return fault.New(fault.ErrExists, "%s holds files, such as %s, and is not a table: choose an empty folder", st.URI(""), object.Name)
		}
	}
	return err
}

// fit checks the new rows against the manifest and records what they add to its description.
func (im *importer) fit(m *Manifest) (err error) {
	if m.Version == 0 {
		m.Dimensions = maps.Clone(im.dimensions)
		m.Schema, err = marshalSchema(im.schema)
		return err
	}
	if im.mode == Create {
		return fault.New(fault.ErrExists, "%s is already a table: use --mode append to add to it", im.store.URI(""))
	}
	schema, err := m.arrowSchema()
	if err != nil {
		return err
	}
	if difference := columns.Difference(schema, im.schema); difference != "" {
		return fault.New(fault.ErrInput, "%s differs from the table: %s", im.source, difference)
	}
	for name, dim := range im.dimensions {
		if known := m.Dimensions[name]; known == 0 {
			m.Dimensions[name] = dim
		} else if dim != 0 && known != columns.Ragged && dim != known {
			return fault.New(fault.ErrInput, "%s: column %q has vectors of %d values, but the table's have %d", im.source, name, dim, known)
		}
	}
	return nil
}

func (im *importer) finish(ctx context.Context, fragments []Fragment) (*Snapshot, error) {
	return im.commit(ctx, string(im.mode), func(next *Manifest) error {
		known := map[string]Fragment{}
		for _, fragment := range next.Fragments {
			known[fragment.Name] = fragment
		}
		for _, fragment := range fragments {
			if old, ok := known[fragment.Name]; ok {
				if err := store.Unchanged(old.Name, old.info(), fragment.info(), nil); err != nil {
					return err
				}
			}
		}
		next.add(slices.DeleteFunc(slices.Clone(fragments), func(f Fragment) bool { return known[f.Name].Name != "" }))
		return im.fit(next)
	})
}
