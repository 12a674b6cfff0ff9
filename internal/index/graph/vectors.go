package graph

import (
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Vectors is the exact vectors of an index, in memory, by position. Views of them are valid while it is reachable.
type Vectors struct {
	layout      index.Records
	recordBytes int
	runs        []Run
}

// Run is the exact vectors from position First on, whose row ids count from FirstID.
type Run struct {
	First   uint32
	FirstID uint64
	Records []byte
	Mapping *store.Mapping
	// URI names their file in errors.
	URI string
}

// NewVectors has none yet.
func NewVectors(layout index.Records) *Vectors {
	return &Vectors{layout: layout, recordBytes: layout.Size()}
}

// Add takes the run that follows the others.
func (v *Vectors) Add(run Run) { v.runs = append(v.runs, run) }

func (v *Vectors) runOf(position uint32) *Run {
	last := len(v.runs) - 1
	for v.runs[last].First > position {
		last--
	}
	return &v.runs[last]
}

// Record returns a row's stored bytes.
func (v *Vectors) Record(position uint32) []byte {
	run := v.runOf(position)
	return run.Records[int(position-run.First)*v.recordBytes:][:v.recordBytes]
}

// Row returns a row, unchecked. Its values are a view or, for float16, are written to buffer.
func (v *Vectors) Row(position uint32, buffer []float32) vector.Row {
	return v.layout.Decode(v.Record(position), v.runOf(position).FirstID, buffer)
}
