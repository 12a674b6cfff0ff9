package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/google/uuid"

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
		break
	}
	manifests, err := st.List(ctx, versionsFolder)
	for _, manifest := range manifests {
		if match := manifestPattern.FindStringSubmatch(manifest.Name); match != nil {
			inverted, err := strconv.ParseUint(match[1], 10, 64)
			return math.MaxUint64 - inverted, err
		}
	}
	return 0, err
}

// latestManifest returns nil where there is no table.
func latestManifest(ctx context.Context, st store.Store) (*Manifest, error) {
	version, err := latestVersion(ctx, st)
	if version == 0 || err != nil {
		return nil, err
	}
	return readManifest(ctx, st, version)
}

// Exists reports whether the store holds a table.
func Exists(ctx context.Context, st store.Store) (bool, error) {
	version, err := latestVersion(ctx, st)
	return version > 0, err
}

// transaction is a write under way. It owns the objects that it stored until a commit refers to them.
type transaction struct {
	store   store.Store
	written []string
}

// abort removes what the transaction wrote, unless it committed or may have.
func (t *transaction) abort(ctx context.Context) { discard(ctx, t.store, t.written) }

func discard(ctx context.Context, objects store.Objects, names []string) {
	for _, name := range names {
		_ = objects.Delete(context.WithoutCancel(ctx), name) // what stays is only garbage
	}
}

// commit applies change to a copy of the latest manifest, which has version 0 where there is no table yet,
// and stores the result as the next version. When another writer takes that number first, it starts again.
func (t *transaction) commit(ctx context.Context, operation string, change func(next *Manifest) error) (*Snapshot, error) {
	for {
		latest, err := latestManifest(ctx, t.store)
		if err != nil {
			return nil, err
		}
		next := &Manifest{TableID: uuid.NewString()}
		if latest != nil {
			next = latest.clone()
		}
		if err := errors.Join(change(next), ctx.Err()); err != nil {
			return nil, err
		}
		next.Version, next.CommitID, next.Time, next.Operation = next.Version+1, uuid.NewString(), time.Now().UTC(), operation
		won, err := t.publish(context.WithoutCancel(ctx), next)
		if err != nil {
			return nil, err
		}
		if won {
			return newSnapshot(t.store, next)
		}
	}
}

// publish reports whether next became its version. Any failed put is settled by reading the version back.
func (t *transaction) publish(ctx context.Context, next *Manifest) (bool, error) {
	data, err := next.marshal()
	if err != nil {
		return false, err
	}
	if putErr := t.store.PutIfAbsent(ctx, manifestName(next.Version), data); putErr != nil {
		stored, err := readManifest(ctx, t.store, next.Version)
		if err != nil {
			t.written = nil
			return false, fmt.Errorf("cannot commit version %d of %s: %w", next.Version, t.store.URI(""), putErr)
		}
		if stored.CommitID != next.CommitID {
			return false, nil
		}
	}
	t.written = nil
	_ = store.Put(ctx, t.store, hintName, strconv.AppendUint(nil, next.Version, 10))
	return true, nil
}

// sameTable refuses to commit work that was based on a table since replaced.
func sameTable(base, next *Manifest) error {
	if base.TableID != next.TableID {
		return fault.New(fault.ErrConflict, "the table was removed or replaced meanwhile")
	}
	return nil
}
