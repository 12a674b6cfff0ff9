// Package table keeps versions of a table: manifests, commits, fragments, and reading rows from them.
// docs/format.md describes the files.
package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/store"
)

// formatVersion is the newest format that this code reads, and the one that it writes.
const formatVersion = 1

// Manifest is one version of a table.
type Manifest struct {
	TableID   string    `json:"table_id"`
	CommitID  string    `json:"commit_id"`
	Version   uint64    `json:"version"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	// Schema is an Arrow IPC stream without batches.
	Schema     []byte             `json:"schema"`
	Dimensions columns.Dimensions `json:"dimensions"`
	NextRowID  uint64             `json:"next_row_id"`
	// Fragments are in order of row id.
	Fragments []Fragment `json:"fragments"`
	Indexes   []Index    `json:"indexes"`
}

// Fragment is an immutable Parquet file whose rows have the ids from FirstID on.
type Fragment struct {
	// Name is within the table or, for a file left in place, an absolute path.
	Name    string `json:"name"`
	Size    int64  `json:"size"`
	FirstID uint64 `json:"first_row_id"`
	Rows    int64  `json:"rows"`
	InPlace bool   `json:"in_place,omitempty"`
	// Tag recognises the content of a file left in place.
	Tag string `json:"tag,omitempty"`
	// In a file of our own, the tail starts with the checksums of all that precedes it.
	TailOffset   int64  `json:"tail_offset,omitempty"`
	TailChecksum uint32 `json:"tail_checksum,omitempty"`
}

func (f Fragment) info() store.Info { return store.Info{Name: f.Name, Size: f.Size, Tag: f.Tag} }

func (f Fragment) endID() uint64 { return f.FirstID + uint64(f.Rows) }

// Index is an index's definition and files.
type Index struct {
	Column string `json:"column"`
	ivf.Spec
	// PartitionCount is how many the model has.
	PartitionCount int               `json:"partitions"`
	Model          ivf.File          `json:"model"`
	Segments       []ivf.SegmentInfo `json:"segments"`
}

// EndID returns the first row id that the index does not cover.
func (x Index) EndID() uint64 {
	if len(x.Segments) == 0 {
		return 0
	}
	return x.Segments[len(x.Segments)-1].EndID
}

func (m *Manifest) clone() *Manifest {
	next := *m
	next.Dimensions, next.Fragments, next.Indexes = maps.Clone(m.Dimensions), slices.Clone(m.Fragments), slices.Clone(m.Indexes)
	return &next
}

// add gives the fragments the next row ids.
func (m *Manifest) add(fragments []Fragment) {
	for _, fragment := range fragments {
		fragment.FirstID = m.NextRowID
		m.Fragments, m.NextRowID = append(m.Fragments, fragment), fragment.endID()
	}
}

type envelope struct {
	Format   int             `json:"format"`
	Checksum uint32          `json:"checksum"`
	Manifest json.RawMessage `json:"manifest"`
}

func (m *Manifest) marshal() ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{formatVersion, store.Checksum(body), body})
}

func unmarshalManifest(uri string, data []byte) (*Manifest, error) {
	var outer envelope
	err := json.Unmarshal(data, &outer)
	if outer.Format > formatVersion {
		return nil, fmt.Errorf("%s has format %d, and this Adjoin reads up to %d: upgrade it", uri, outer.Format, formatVersion)
	}
	m := &Manifest{}
	if err != nil || store.Checksum(outer.Manifest) != outer.Checksum || json.Unmarshal(outer.Manifest, m) != nil {
		return nil, damaged(uri)
	}
	return m, nil
}

func damaged(uri string) error {
	return fault.New(fault.ErrDamaged, "%s is damaged: a checksum does not match", uri)
}

func marshalSchema(schema *arrow.Schema) ([]byte, error) {
	var out bytes.Buffer
	err := fault.Guard(ipc.NewWriter(&out, ipc.WithSchema(schema)).Close)
	return out.Bytes(), err
}

func (m *Manifest) arrowSchema() (*arrow.Schema, error) {
	reader, err := ipc.NewReader(bytes.NewReader(m.Schema))
	if err != nil {
		return nil, err
	}
	return reader.Schema(), nil
}
