package adjoin

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/query"
)

// originOf returns a text that is the same for two sources if they read the same unchanged files in the same way.
// It is empty where that cannot be known.
func originOf(ctx context.Context, source Source) string {
	f, ok := source.(files)
	if !ok || f.pipe != nil {
		return ""
	}
	identity := sha256.New()
	if f.With != nil {
		attached := originOf(ctx, f.With)
		if f.With = nil; attached == "" {
			return ""
		}
		_, _ = fmt.Fprintln(identity, attached)
	}
	_, _ = fmt.Fprintf(identity, "%#v\n", f.ReadOptions)
	for _, path := range f.paths {
		if st, _, err := tableAt(ctx, path); st != nil || err != nil {
			return ""
		}
		found, err := formats.Expand(ctx, path)
		if err != nil {
			return "" // opening the source reports it
		}
		for _, file := range found {
			_, _ = fmt.Fprintf(identity, "%q %d %q\n", file.Name, file.Size, file.Tag)
		}
	}
	return string(identity.Sum(nil))
}

// openLeft opens a join's left side. Files that the snapshot is a copy of are not parsed again, and count as its rows.
func (s *Snapshot) openLeft(ctx context.Context, source Source) (query.Left, error) {
	if s.origin != "" && originOf(ctx, source) == s.origin {
		source = s
	}
	return openSource(ctx, s.env, source)
}
