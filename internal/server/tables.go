package server

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/fault"
)

// version is a snapshot with its description.
type version struct {
	*adjoin.Snapshot
	info adjoin.Info
}

// table is a served table, and the versions of it that are open.
type table struct {
	server  *Server
	name    string
	source  *adjoin.Table
	stop    context.CancelFunc
	observe func(*adjoin.Stats)
	// widths has an *atomic.Int64 for each column's name, which follows the size of the values that searches return.
	widths sync.Map

	latest atomic.Pointer[version]
	// refreshing is held while the latest version is looked up; looks counts those lookups as they start, and
	// goodLook is the last that succeeded.
	refreshing sync.Mutex
	looks      atomic.Int64
	goodLook   int64

	mu sync.Mutex
	// pins is the versions that requests named, the last used first.
	pins []pin
}

type pin struct {
	name string
	*version
	// expires is zero for a number. A tag can move.
	expires time.Time
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)

// Add serves a table, or plain files, in place of any of that name. It follows new versions until ctx ends.
func (s *Server) Add(ctx context.Context, name, path string) (adjoin.Info, error) {
	if !validName.MatchString(name) {
		return adjoin.Info{}, badOption("%q cannot name a table: use letters, digits, _, . and -", name)
	}
	source, err := adjoin.Open(ctx, path, append(slices.Clone(s.Options), adjoin.WithBatching(),
		adjoin.WithNotices(func(message string) { s.warnings.warn("notice", name, message) }))...)
	if err != nil {
		return adjoin.Info{}, err
	}
	t := &table{server: s, name: name, source: source}
	v, err := t.refresh(ctx)
	if err != nil {
		return adjoin.Info{}, err
	}
	ctx, t.stop = context.WithCancel(ctx)
	t.observe = s.metrics.forTable(name)
	if old, ok := s.tables.Swap(name, t); ok {
		old.(*table).stop()
	}
	if s.Refresh > 0 && v.info.Version > 0 {
		go t.follow(ctx)
	}
	return v.info, nil
}

// remove stops serving a table. Requests in flight finish.
func (s *Server) remove(name string) {
	if old, ok := s.tables.LoadAndDelete(name); ok {
		old.(*table).stop()
		s.metrics.forget(name)
	}
}

func (s *Server) table(name string) (*table, error) {
	if t, ok := s.tables.Load(name); ok {
		return t.(*table), nil
	}
	return nil, fault.New(fault.ErrNotFound, "no table named %.140q is served", name)
}

func (t *table) follow(ctx context.Context) {
	for ticks := time.Tick(t.server.Refresh); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_, _ = t.refresh(ctx) // it reports its failure, and the last good version stays
		}
	}
}

// refresh returns a version that was the latest at some time since the call.
func (t *table) refresh(ctx context.Context) (*version, error) {
	arrived := t.looks.Load()
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	old := t.latest.Load()
	if t.goodLook > arrived {
		return old, nil
	}
	look := t.looks.Add(1)
	snap, err := t.source.Latest(ctx)
	v := &version{Snapshot: snap}
	if err == nil {
		v.info = snap.Info()
	}
	changed := old == nil || old.info.Version != v.info.Version
	if err == nil && changed && t.server.Prewarm {
		err = snap.Prewarm(ctx)
	}
	if err != nil {
		if old != nil && ctx.Err() == nil {
			t.server.metrics.refreshFailures.WithLabelValues(t.name).Inc()
			t.server.warnings.warn("cannot open the latest version", t.name, err.Error())
		}
		return nil, err
	}
	if t.latest.Store(v); changed {
		t.server.metrics.version.WithLabelValues(t.name).Set(float64(v.info.Version))
		t.server.Log.Info("serving", "table", t.name, "version", v.info.Version, "rows", v.info.Rows)
	}
	t.goodLook = look
	return v, nil
}

// at returns the version that a number or a tag names, or the latest for the empty name.
func (t *table) at(ctx context.Context, name string) (*version, error) {
	const mostPins = 8
	latest := t.latest.Load()
	if name == "" && t.server.Refresh == 0 {
		return t.refresh(ctx)
	}
	if name == "" || name == strconv.FormatUint(latest.info.Version, 10) {
		return latest, nil
	}
	p, ok := t.pinned(name)
	if ok {
		return p.version, nil
	}
	snap, err := t.source.At(ctx, name)
	if err != nil {
		return nil, err
	}
	if p = (pin{name: name, version: &version{snap, snap.Info()}}); name != strconv.FormatUint(p.info.Version, 10) {
		p.expires = time.Now().Add(t.server.Refresh)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	others := slices.DeleteFunc(t.pins, func(p pin) bool { return p.name == name })
	t.pins = append([]pin{p}, others[:min(len(others), mostPins-1)]...)
	return p.version, nil
}

func (t *table) pinned(name string) (pin, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, p := range t.pins {
		if p.name == name && (p.expires.IsZero() || time.Now().Before(p.expires)) {
			copy(t.pins[1:i+1], t.pins)
			t.pins[0] = p
			return p, true
		}
	}
	return pin{}, false
}

// with answers from one version. If a vacuum takes its files before anything was sent, it opens the version
// again: that gives the latest one or, where one was pinned, says that it is gone.
func (t *table) with(x *exchange, name string, answer func(*version) error) error {
	ctx := x.request.Context()
	v, err := t.at(ctx, name)
	if err != nil {
		return err
	}
	x.reportVersion(v)
	if err = answer(v); x.started || !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	t.mu.Lock()
	t.pins = slices.DeleteFunc(t.pins, func(p pin) bool { return p.version == v })
	t.mu.Unlock()
	if _, failed := t.refresh(ctx); failed != nil {
		return err
	}
	again, failed := t.at(ctx, name)
	if failed != nil {
		return failed
	} else if again.info.Version == v.info.Version {
		return err
	}
	x.reportVersion(again)
	return answer(again)
}

type description struct {
	Name string `json:"name"`
	adjoin.Info
	// Schema is an Arrow IPC stream without batches.
	Schema []byte `json:"schema,omitempty"`
}

func (s *Server) list(x *exchange) error {
	tables := []description{}
	for _, value := range s.tables.Range {
		t := value.(*table)
		tables = append(tables, description{Name: t.name, Info: t.latest.Load().info})
	}
	slices.SortFunc(tables, func(a, b description) int { return strings.Compare(a.Name, b.Name) })
	return x.sendJSON(map[string]any{"tables": tables})
}

// describe looks for a new version first, so that a client can see its own commit at once.
func (s *Server) describe(x *exchange) error {
	t, err := s.admit(x)
	if err != nil {
		return err
	}
	ctx, name := x.request.Context(), x.request.URL.Query().Get("version")
	if name == "" && s.Refresh > 0 {
		_, _ = t.refresh(ctx) // the last good version stays
	}
	v, err := t.at(ctx, name)
	if err != nil {
		return err
	}
	var schema bytes.Buffer
	if err := ipc.NewWriter(&schema, ipc.WithSchema(v.Schema())).Close(); err != nil {
		return err
	}
	x.reportVersion(v)
	return x.sendJSON(description{t.name, v.info, schema.Bytes()})
}

// admit lets a request in, and returns the table that its path names.
func (s *Server) admit(x *exchange) (*table, error) {
	t, err := s.table(x.request.PathValue("name"))
	if err != nil {
		return nil, err
	}
	return t, x.ticket.enter(&s.gate)
}
