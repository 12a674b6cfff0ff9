package manifest

import (
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/google/uuid"

	"github.com/adjoindb/adjoin/internal/index"
)

// File is one file that a version needs. One of Fragment, Rows, Model, Segment and Links says what it is.
type File struct {
	Name     string
	Fragment *Fragment
	Rows     *RowFile
	Model    *index.File
	Segment  *index.Segment
	Links    *index.Links
	// Index is the index that a model, a segment or links are part of.
	Index *Index
}

// InPlace reports whether the file is a user's own, and so not the table's to remove.
func (f File) InPlace() bool { return f.Fragment != nil && f.Fragment.InPlace }

// Files lists every file that the version needs, apart from its manifest. This is the only such list: vacuum keeps
// what is on it, and verify checks what is on it.
func (m *Manifest) Files() []File {
	var files []File
	if m.Deleted != nil {
		files = append(files, File{Name: m.Deleted.Name, Rows: m.Deleted})
	}
	for i, fragment := range m.Fragments {
		if fragment.IDs != nil {
			files = append(files, File{Name: fragment.IDs.Name, Rows: fragment.IDs})
		}
		files = append(files, File{Name: fragment.Name, Fragment: &m.Fragments[i]})
	}
	for i := range m.Indexes {
		owner := &m.Indexes[i]
		if owner.Built() {
			files = append(files, File{Name: owner.Model.Name, Model: &owner.Model, Index: owner})
		}
		for j, segment := range owner.Segments {
			files = append(files, File{Name: segment.Name, Segment: &owner.Segments[j], Index: owner})
		}
		if owner.Links != nil {
			files = append(files, File{Name: owner.Links.Name, Links: owner.Links, Index: owner})
		}
	}
	return files
}

const (
	// VersionsFolder holds the manifests.
	VersionsFolder = "_versions"
	// HintName is the file with a recent version's number, which saves listing them. It may be stale or missing.
	HintName = "_latest"
)

// Name returns the name of a version's manifest. The number is inverted, so that the newest version lists first.
func Name(version uint64) string {
	return fmt.Sprintf("%s/%020d.json", VersionsFolder, math.MaxUint64-version)
}

// VersionOf is the inverse of Name. It reports false for a name that is no manifest's.
func VersionOf(name string) (uint64, bool) {
	match := manifestName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	inverted, err := strconv.ParseUint(match[1], 10, 64)
	return math.MaxUint64 - inverted, err == nil
}

// NewFragmentName returns an unused name for a fragment.
func NewFragmentName() string { return "data/" + uuid.NewString() + ".parquet" }

// NewRowFileName returns an unused name for a set of row ids.
func NewRowFileName() string { return "_rows/" + uuid.NewString() + ".roaring" }

var (
	manifestName = regexp.MustCompile(`^` + VersionsFolder + `/(\d{20})\.json$`)
	contentName  = regexp.MustCompile(`^(data|_indexes|_rows)/[0-9a-f-]{36}\.(parquet|model|ivf|graph|roaring)$`)
	// unfinishedName matches a file that a local store is still writing, or that a crash left behind.
	unfinishedName = regexp.MustCompile(`^((data|_indexes|_rows|_versions)/)?\.[A-Z2-7]{26}\.tmp$`)
)

// IsOwnName reports whether a name is one that a table's writers give to a file, finished or not. Any other file in
// a table's folder is the user's.
func IsOwnName(name string) bool {
	return name == HintName ||
		manifestName.MatchString(name) ||
		contentName.MatchString(name) ||
		unfinishedName.MatchString(name)
}
