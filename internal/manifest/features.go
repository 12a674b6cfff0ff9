package manifest

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoindb/adjoin/internal/fault"
)

// Feature is an addition to the format that a program must know before it touches a table that uses it.
type Feature struct {
	// Name is stored, and never changes.
	Name string
	// ForReaders is set where a reader that ignored the feature would give wrong answers. Otherwise it binds only
	// the programs that change the table.
	ForReaders bool
	// UsedBy reports whether a version makes use of the feature.
	UsedBy func(*Manifest) bool
}

// Features are those that this program knows. "Adding a feature" in docs/format.md has the steps.
var Features = []Feature{
	{Name: "graph", UsedBy: func(m *Manifest) bool {
		return slices.ContainsFunc(m.Indexes, func(x Index) bool { return x.Kind == "graph" })
	}},
}

// ErrUnsupported marks a table that only a newer program can use. Such an error is also a fault.ErrInput: the table
// is sound, and the request is what cannot be met.
var ErrUnsupported = errors.New("upgrade it")

// DeclareFeatures adds the features that the version uses to its lists. A commit calls it last.
//
// Nothing is ever taken off the lists. So the latest manifest has the features of every version before it, and a
// program that lacks one cannot vacuum away the files of an old version that it does not understand.
func (m *Manifest) DeclareFeatures() {
	for _, feature := range Features {
		list := &m.WriterFeatures
		if feature.ForReaders {
			list = &m.ReaderFeatures
		}
		if feature.UsedBy(m) && !slices.Contains(*list, feature.Name) {
			*list = append(*list, feature.Name)
		}
	}
}

// Unknown describes what the manifest has that this program does not know, or returns "" if there is nothing.
// Such a manifest can be read, but a commit on top of it would lose something, and Files may be incomplete.
func (m *Manifest) Unknown() string {
	if unknown := describeUnknown("writer", m.WriterFeatures); unknown != "" {
		return unknown
	}
	if m.unknownField != "" {
		return "the field " + m.unknownField
	}
	return ""
}

// CheckWritable refuses a version that this program must not build on or vacuum. The table's name is for the message.
func (m *Manifest) CheckWritable(table string) error {
	unknown := m.Unknown()
	if unknown == "" {
		return nil
	}
	return fault.New(fault.ErrInput, "version %d of %s uses %s, so this Adjoin can read the table but not change it: %w",
		m.Version, table, unknown, ErrUnsupported)
}

// checkReadable refuses a manifest with these reader features, unless this program knows them all.
func checkReadable(uri string, readerFeatures []string) error {
	unknown := describeUnknown("reader", readerFeatures)
	if unknown == "" {
		return nil
	}
	return fault.New(fault.ErrInput, "%s uses %s, so this Adjoin cannot read the table: %w", uri, unknown, ErrUnsupported)
}

// describeUnknown names those of some features that this program lacks, or returns "" if there are none.
func describeUnknown(role string, names []string) string {
	var unknown []string
	for _, name := range names {
		if !slices.ContainsFunc(Features, func(known Feature) bool { return known.Name == name }) {
			unknown = append(unknown, strconv.Quote(name))
		}
	}
	switch len(unknown) {
	case 0:
		return ""
	case 1:
		return "the " + role + " feature " + unknown[0]
	}
	return "the " + role + " features " + strings.Join(unknown, ", ")
}
