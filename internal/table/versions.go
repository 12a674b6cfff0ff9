package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"strconv"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/store"
)

const (
	versionsFolder = "_versions"
	// hintName holds a recent version's number, which saves listing them. It may be stale or missing.
	hintName = "_latest"
)

// manifestName inverts the number, so that the newest version lists first.
func manifestName(version uint64) string {
	return fmt.Sprintf("%s/%020d.json", versionsFolder, math.MaxUint64-version)
}

var manifestPattern = regexp.MustCompile(`^` + versionsFolder + `/(\d{20})\.json$`)

func versionOf(name string) (uint64, bool) {
	match := manifestPattern.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	inverted, err := strconv.ParseUint(match[1], 10, 64)
	return math.MaxUint64 - inverted, err == nil
}

func readManifest(ctx context.Context, st store.Store, version uint64) (*Manifest, error) {
	data, err := st.Get(ctx, manifestName(version))
	if err != nil {
		return nil, err
	}
	return unmarshalManifest(st.URI(manifestName(version)), data)
}

// latestVersion returns 0 where there is no table.
func latestVersion(ctx context.Context, st store.Store) (uint64, error) {
	hint, _ := st.Get(ctx, hintName)
	hinted, _ := strconv.ParseUint(string(hint), 10, 63)
	for version := hinted; version > 0; version++ {
		_, err := st.Stat(ctx, manifestName(version))
		switch {
		case err == nil:
			continue
		case !errors.Is(err, fs.ErrNotExist):
			return 0, err
		case version > hinted:
			return version - 1, nil
		}
		// The hint is written after its commit, so that version did exist.
		return 0, fault.New(fault.ErrDamaged, "%s, the manifest of version %d, is gone: put it back, or remove %s to do without it",
			st.URI(manifestName(version)), version, st.URI(hintName))
	}
	manifests, err := st.List(ctx, versionsFolder)
	for _, manifest := range manifests {
		if version, ok := versionOf(manifest.Name); ok {
			return version, nil
		}
	}
	return 0, err
}

// latestManifest returns nil where there is no table.
func latestManifest(ctx context.Context, st store.Store) (*Manifest, error) {
	for dropped := uint64(0); ; {
		version, err := latestVersion(ctx, st)
		if version == 0 || err != nil {
			return nil, err
		}
		m, err := readManifest(ctx, st, version)
		if !errors.Is(err, errDropped) {
			return m, err
		}
		if version == dropped {
			return nil, fault.New(fault.ErrDamaged, "the manifests of %s after version %d are gone", st.URI(""), version)
		}
		dropped = version // it was superseded and vacuumed just now
	}
}

// existing is latestManifest where there must be a table.
func existing(ctx context.Context, st store.Store) (*Manifest, error) {
	m, err := latestManifest(ctx, st)
	if m == nil && err == nil {
		err = fault.New(fault.ErrNotFound, "%s is not a table", st.URI(""))
	}
	return m, err
}

// Exists reports whether the store holds a table.
func Exists(ctx context.Context, st store.Store) (bool, error) {
	version, err := latestVersion(ctx, st)
	return version > 0, err
}
