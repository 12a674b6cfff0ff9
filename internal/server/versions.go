package server

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/fault"
)

// version is a snapshot with its description.
type version struct {
	*adjoin.Snapshot
	info adjoin.Info
}

func newVersion(snap *adjoin.Snapshot) *version { return &version{Snapshot: snap, info: snap.Info()} }

func (v *version) number() string { return strconv.FormatUint(v.info.Version, 10) }

// is reports whether two are the same version of the same table.
func (v *version) is(other *version) bool {
	return v.info.Version == other.info.Version && v.info.TableID == other.info.TableID
}

// table is a served table, and the versions of it that are open.
type table struct {
	server *Server
	name   string
	source *adjoin.Table
	// stop ends follow.
	stop context.CancelFunc
	// observe adds a search or a join to the metrics.
	observe func(*adjoin.Stats)
	widths  widths

	latest atomic.Pointer[version]
	// refreshing is held while the latest version is looked up. lookups counts those as they start, and
	// lastGoodLookup is the number of the last that succeeded.
	refreshing     sync.Mutex
	lookups        atomic.Int64
	lastGoodLookup int64

	pins    pins
	numbers numbers
}

func (t *table) logNotice(message string) { t.server.warnings.warn("notice", t.name, message) }

// follow refreshes the table until ctx ends.
func (t *table) follow(ctx context.Context) {
	ticks := time.Tick(t.server.Refresh)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_, _ = t.refresh(ctx) // it reports its failure, and the last good version stays
		}
	}
}

// refresh returns a version that was the latest at some time since the call. Callers that wait together share
// one lookup.
func (t *table) refresh(ctx context.Context) (*version, error) {
	startedBefore := t.lookups.Load()
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	old := t.latest.Load()
	if t.lastGoodLookup > startedBefore {
		return old, nil
	}
	lookup := t.lookups.Add(1)
	v, changed, err := t.openLatest(ctx, old)
	if err != nil {
		if old != nil && ctx.Err() == nil {
			t.server.metrics.refreshFailures.WithLabelValues(t.name).Inc()
			t.server.warnings.warn("cannot open the latest version", t.name, t.server.Spelling.Message(err))
		}
		return nil, err
	}
	t.numbers.follow(v)
	t.latest.Store(v)
	t.lastGoodLookup = lookup
	if changed {
		t.server.metrics.version.WithLabelValues(t.name).Set(float64(v.info.Version))
		t.server.Log.Info("serving", "table", t.name, "version", v.info.Version, "rows", v.info.Rows)
	}
	return v, nil
}

// openLatest returns the latest version, ready to serve, and whether it differs from the old one, which may be nil.
func (t *table) openLatest(ctx context.Context, old *version) (v *version, changed bool, err error) {
	snap, err := t.source.Latest(ctx)
	if err != nil {
		return nil, false, err
	}
	v = newVersion(snap)
	if old != nil && v.is(old) {
		return old, false, nil // with what it has prewarmed and planned
	}
	if t.server.Prewarm {
		err = snap.Prewarm(ctx)
	}
	return v, true, err
}

// at returns the version that a number or a tag names, or the latest for the empty name.
func (t *table) at(ctx context.Context, name string) (*version, error) {
	if name == "" && t.server.Refresh == 0 {
		return t.refresh(ctx)
	}
	if t.server.Refresh == 0 && t.alreadyOpen(name) != nil {
		// A version never changes, but its table may be gone. Other trouble with the latest version is no matter here.
		if _, err := t.refresh(ctx); errors.Is(err, fault.ErrNotFound) {
			return nil, err
		}
	}
	if v := t.alreadyOpen(name); v != nil {
		return v, nil
	}
	snap, err := t.source.At(ctx, name)
	if err != nil {
		return nil, err
	}
	p := pin{name: name, version: newVersion(snap)}
	if name != p.version.number() {
		p.expires = time.Now().Add(t.server.Refresh)
	}
	t.pins.add(p)
	return p.version, t.expect(ctx, p.version.info.TableID)
}

// alreadyOpen is at for a version that needs no reading, and otherwise returns nil.
func (t *table) alreadyOpen(name string) *version {
	latest := t.latest.Load()
	if name == "" || name == latest.number() {
		return latest
	}
	if v := t.pins.find(name); v != nil && v.info.TableID == latest.info.TableID {
		return v
	}
	return nil
}

// expect looks for a new latest version, unless the one that is served has a table's id.
func (t *table) expect(ctx context.Context, tableID string) error {
	if tableID == t.latest.Load().info.TableID {
		return nil
	}
	_, err := t.refresh(ctx)
	return err
}

// meant is at, but refuses a version of another table than the client means. tableID is empty unless the client says.
func (t *table) meant(ctx context.Context, name, tableID string) (*version, error) {
	if tableID != "" {
		return t.ofTable(ctx, name, tableID)
	}
	v, err := t.at(ctx, name)
	if err != nil {
		return nil, err
	}
	if name != "" && name == v.number() && t.numbers.isStale(v) {
		return nil, fault.New(fault.ErrConflict, "the table was removed and made again since version %s was in use: "+
			"start afresh from its latest version", name)
	}
	t.numbers.tell(v)
	return v, nil
}

// ofTable is at for a client that gives the table's id.
func (t *table) ofTable(ctx context.Context, name, tableID string) (*version, error) {
	if err := t.expect(ctx, tableID); err != nil {
		return nil, err
	}
	v, err := t.at(ctx, name)
	if err == nil && v.info.TableID != tableID {
		return nil, fault.New(fault.ErrConflict, "the table was removed and made again: its id is now %q, not %.40q",
			v.info.TableID, tableID)
	}
	return v, err
}

// with answers from one version. If a vacuum takes its files before anything was sent, it opens the version
// again: that gives the latest one or, where one was pinned, says that it is gone.
func (t *table) with(x *exchange, name string, answer func(*version) error) error {
	ctx := x.request.Context()
	tableID := x.request.Header.Get(tableHeader)
	v, err := t.meant(ctx, name, tableID)
	if err != nil {
		return err
	}
	x.reportVersion(v)
	failure := answer(v)
	filesGone := errors.Is(failure, fault.ErrDamaged) || errors.Is(failure, fault.ErrNotFound)
	if x.started || !filesGone {
		return failure
	}
	t.pins.forget(v)
	if _, err := t.refresh(ctx); err != nil {
		return failure
	}
	again, err := t.meant(ctx, name, tableID)
	if err != nil {
		return err
	}
	if again.is(v) {
		return failure
	}
	x.reportVersion(again)
	return answer(again)
}
