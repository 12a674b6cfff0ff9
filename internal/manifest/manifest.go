// Package manifest owns what is stored about a version of a table: the types, their encoding, the features that a
// program needs in order to use them, and the list of the files that a version owns. It does no I/O.
//
// docs/format.md describes the format.
package manifest

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/parquet"
	"github.com/adjoindb/adjoin/internal/store"
)

// Manifest is one version of a table. A new field needs a Feature.
type Manifest struct {
	TableID   string    `json:"table_id"`
	CommitID  string    `json:"commit_id"`
	Version   uint64    `json:"version"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`

	// ReaderFeatures are needed to read the table. To change it, WriterFeatures are needed as well.
	ReaderFeatures []string `json:"reader_features,omitempty"`
	WriterFeatures []string `json:"writer_features,omitempty"`

	// Schema is an Arrow IPC stream without batches.
	Schema     []byte             `json:"schema"`
	Dimensions columns.Dimensions `json:"dimensions"`
	// NextRowID is the id that the next new row gets. Ids are never reused.
	NextRowID uint64 `json:"next_row_id"`
	// Rows counts the rows that are not deleted.
	Rows int64 `json:"rows"`
	// Deleted has the ids of the fragments' rows that are no longer part of the table.
	Deleted *RowFile `json:"deleted,omitempty"`

	// Tags names versions. Only the latest manifest's tags count.
	Tags map[string]uint64 `json:"tags,omitempty"`
	// Epoch counts overwrites and restores. Work on the rows of one epoch cannot commit in another.
	Epoch int `json:"epoch,omitempty"`
	// Vacuums counts vacuums. They drop the untagged versions below KeptFrom, and may remove any file that is
	// older than Floor and in no kept version.
	Vacuums  int       `json:"vacuums,omitempty"`
	KeptFrom uint64    `json:"kept_from,omitempty"`
	Floor    time.Time `json:"floor,omitzero"`

	// Fragments are in order of row id.
	Fragments []Fragment `json:"fragments"`
	Indexes   []Index    `json:"indexes"`

	// unknownField names a stored field that these types lack, if there was one.
	unknownField string
}

// Fragment is an immutable Parquet file whose rows have ascending ids, from FirstID up to EndID.
type Fragment struct {
	// Name is within the table or, for a file left in place, an absolute path.
	Name    string `json:"name"`
	Size    int64  `json:"size"`
	FirstID uint64 `json:"first_row_id"`
	EndID   uint64 `json:"end_row_id"`
	Rows    int64  `json:"rows"`
	// IDs lists the rows' ids. It is nil where they are consecutive.
	IDs *RowFile `json:"row_ids,omitempty"`

	// InPlace marks a user's own file, which the table refers to and never changes or removes.
	InPlace bool `json:"in_place,omitempty"`
	// Tag recognises the content of a file left in place.
	Tag string `json:"tag,omitempty"`
	// Keys are the columns that the folders of a file left in place add to it.
	Keys []parquet.Key `json:"keys,omitempty"`

	// The tail of a file that Adjoin wrote is the checksums of all that precedes it, and then the Parquet footer.
	TailOffset   int64  `json:"tail_offset,omitempty"`
	TailChecksum uint32 `json:"tail_checksum,omitempty"`
}

// Info identifies the fragment's content for a store.
func (f Fragment) Info() store.Info { return store.Info{Name: f.Name, Size: f.Size, Tag: f.Tag} }

// RowFile is a stored set of row ids.
type RowFile struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"checksum"`
}

// Index is an index's definition and files. After an overwrite it has no files until it is built again.
type Index struct {
	Column string `json:"column"`
	index.Spec
	// PartitionCount is how many partitions the model has.
	PartitionCount int             `json:"partitions"`
	Model          index.File      `json:"model"`
	Segments       []index.Segment `json:"segments"`
	// Links is that of a built graph index, and nil otherwise.
	Links *index.Links `json:"links,omitempty"`
}

// Built reports whether the index has files.
func (x Index) Built() bool { return x.Model.Name != "" }

// EndID returns the first row id that the index does not cover.
func (x Index) EndID() uint64 {
	if len(x.Segments) == 0 {
		return 0
	}
	return x.Segments[len(x.Segments)-1].EndID
}

// Clone returns a copy whose lists and maps can be edited. What their elements refer to is shared.
func (m *Manifest) Clone() *Manifest {
	clone := *m
	clone.ReaderFeatures = slices.Clone(m.ReaderFeatures)
	clone.WriterFeatures = slices.Clone(m.WriterFeatures)
	clone.Dimensions = maps.Clone(m.Dimensions)
	clone.Tags = maps.Clone(m.Tags)
	clone.Fragments = slices.Clone(m.Fragments)
	clone.Indexes = slices.Clone(m.Indexes)
	return &clone
}

// AppendFragments adds fragments, and gives their rows the next ids.
func (m *Manifest) AppendFragments(fragments ...Fragment) {
	for _, fragment := range fragments {
		fragment.FirstID = m.NextRowID
		fragment.EndID = m.NextRowID + uint64(fragment.Rows)
		m.Fragments = append(m.Fragments, fragment)
		m.NextRowID = fragment.EndID
	}
}

// RemoveAllRows starts a new epoch with no rows. The indexes keep only their definitions.
func (m *Manifest) RemoveAllRows() {
	m.Epoch++
	m.Fragments = nil
	m.Deleted = nil
	for i, old := range m.Indexes {
		m.Indexes[i] = Index{Column: old.Column, Spec: old.Spec}
	}
}

// RestoreFrom starts a new epoch with the rows and indexes of an earlier version.
func (m *Manifest) RestoreFrom(old *Manifest) {
	m.Epoch++
	m.Dimensions = old.Dimensions
	m.Fragments = old.Fragments
	m.Deleted = old.Deleted
	m.Indexes = old.Indexes
}

// Keeps reports whether a version is still part of the table, which it is until a vacuum gives it up. Only the
// latest manifest can tell.
func (m *Manifest) Keeps(version uint64) bool {
	return version >= m.KeptFrom || slices.Contains(slices.Collect(maps.Values(m.Tags)), version)
}

// SetArrowSchema records the table's columns.
func (m *Manifest) SetArrowSchema(schema *arrow.Schema) error {
	var stream bytes.Buffer
	if err := fault.Guard(ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close); err != nil {
		return err
	}
	m.Schema = stream.Bytes()
	return nil
}

// ArrowSchema decodes the table's columns.
func (m *Manifest) ArrowSchema() (*arrow.Schema, error) {
	reader, err := ipc.NewReader(bytes.NewReader(m.Schema))
	if err != nil {
		return nil, err
	}
	return reader.Schema(), nil
}
