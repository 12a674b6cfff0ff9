package server

// In these tests, a served table changes in ways that no commit explains.

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/wire"
)

func TestAChangedIndexFileIsNoticedByTheNextSearch(t *testing.T) {
	f := start(t, 200, 8, func(c *Config) { c.Refresh = 0 })
	must(f.writer.Index(t.Context(), adjoin.IndexOptions{}))
	path := must(filepath.Glob(filepath.Join(f.path, "_indexes", "*.ivf")))[0]
	must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))) // so that a coarse clock cannot hide the write
	readAll := func() reply {
		time.Sleep(time.Millisecond) // the longest that a write may go unseen
		return f.search(`{"vector": [0,0,0,0,0,0,0,0], "k": 200, "nprobes": 200}`)
	}
	before := readAll()

	sound := must(os.ReadFile(path))
	for _, offset := range []int{0, len(sound) - 20} { // in a partition, and in a vector
		file := must(os.OpenFile(path, os.O_WRONLY, 0))
		must(file.WriteAt([]byte{^sound[offset]}, int64(offset)))
		must(0, file.Close())
		if r := readAll(); r.Kind != "damaged" || !strings.Contains(r.Detail, path) {
			t.Fatalf("a change at %d gave %.300s", offset, r.body)
		}
		must(0, os.WriteFile(path+".copy", sound, 0o600))
		must(0, os.Chtimes(path+".copy", time.Time{}, time.Now().Add(-time.Hour)))
		must(0, os.Rename(path+".copy", path))
		if r := readAll(); r.code != 200 || jsonOf(r.Results) != jsonOf(before.Results) {
			t.Fatalf("with the file put back: %.300s", r.body)
		}
	}
}

func TestAPinNeverCrossesToAnotherTable(t *testing.T) {
	for _, refresh := range []time.Duration{0, time.Hour} {
		f := start(t, 3, 2, func(c *Config) { c.Refresh = refresh })
		f.append(1)
		f.append(1)
		pinned := func(version int, headers ...string) reply {
			return f.call("POST", "/v1/tables/t/search", fmt.Sprintf(`{"vector": [0, 0], "version": %d}`, version), headers...)
		}
		want := func(r reply, code, rows int) {
			t.Helper()
			if r.code != code || code == 200 && len(r.Results[0]) != rows || code == 409 && r.Kind != "conflict" {
				t.Errorf("refreshing every %v, want %d: %s", refresh, code, r.body)
			}
		}
		oldID := pinned(3).header.Get(tableHeader)
		want(pinned(1), 200, 3)
		want(pinned(1, tableHeader, oldID), 200, 3)

		must(0, os.RemoveAll(f.path))
		if refresh == 0 {
			want(pinned(1), 404, 0)
			want(pinned(3), 404, 0)
		}
		f.append(7)
		newID := f.append(1).Info().TableID
		if refresh > 0 {
			must(must(f.table("t")).refresh(t.Context())) // as the next tick would
		}
		want(pinned(1), 409, 0)
		want(pinned(3), 404, 0)
		want(pinned(2), 200, 8) // no client had this number of the old table
		want(pinned(2, tableHeader, oldID), 409, 0)
		want(pinned(1, tableHeader, newID), 200, 7)
		want(f.call("POST", "/v1/tables/t/scan", `{"version": 1}`), 409, 0)
		want(f.call("POST", "/v1/tables/t/join", `{"left_table": "t", "left_version": 1}`, "Content-Type", jsonType), 409, 0)

		if described := f.call("GET", "/v1/tables/t?version=1", ""); !bytes.Contains(described.body, []byte(newID)) {
			t.Errorf("%s", described.body)
		}
		want(pinned(1), 200, 7)
		want(pinned(1, tableHeader, oldID), 409, 0)
	}
}

func TestANewTableWithTheSameVersionIsServed(t *testing.T) {
	f := start(t, 3, 2, nil)
	must(0, os.RemoveAll(f.path))
	f.append(5)
	if r := f.search(`{"vector": [0, 0]}`); r.code != 200 || len(r.Results[0]) != 5 {
		t.Errorf("%s", r.body)
	}
}

func TestProblemsHaveTheKindsOfTheCommandLine(t *testing.T) {
	s := New(Config{})
	for _, kind := range wire.Kinds {
		if p := s.problemOf(fault.New(kind, "x")); p.Kind != kind.Name && kind != wire.Interrupted {
			t.Errorf("%s is reported as %s", kind.Name, p.Kind)
		}
	}
	for err, kind := range map[error]string{adjoin.ErrConflict: "conflict", adjoin.ErrExists: "exists"} {
		if p := s.problemOf(err); p.Status != http.StatusConflict || p.Kind != kind {
			t.Errorf("%v is %+v", err, p)
		}
	}
}

// Its snapshot knows that it was prewarmed, which decides how a remote graph index is searched.
func TestAnUnchangedVersionKeepsItsSnapshot(t *testing.T) {
	f := start(t, 3, 2, nil)
	served := must(f.table("t"))
	before := served.latest.Load()
	if after := must(served.refresh(t.Context())); after != before {
		t.Error("the version was opened again")
	}
}
