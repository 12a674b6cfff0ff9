// Command driver times the public API for the benchmarks. It stays alive between requests, so that Adjoin is as
// warm as the peers that run inside Python. Requests and answers are JSON, one a line.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/vector"
)

type request struct {
	Table string
	// Queries is a file of float32 values, and IDs one that receives k int64 row ids a query, padded with −1.
	Queries, IDs string
	Dim, Threads int
	// Mode is batch, serial, or concurrent: single queries from eight goroutines.
	Mode string
	// Profile, if set, is a file for a CPU profile.
	Profile string
	Options struct {
		adjoin.SearchOptions
		MaxNProbes int `json:"max_nprobes"`
	}
}

type answer struct {
	Seconds float64      `json:"seconds"`
	Stats   adjoin.Stats `json:"stats"`
	Error   string       `json:"error,omitempty"`
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	in.DisallowUnknownFields()
	tables := snapshots{}
	for {
		var r request
		r.Options.K = 10
		if err := in.Decode(&r); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		a, err := serve(context.Background(), tables, r)
		if err != nil {
			a.Error = err.Error()
		}
		if err := out.Encode(a); err != nil {
			log.Fatal(err)
		}
	}
}

// snapshots holds each table at the version that its first request saw, by path.
type snapshots map[string]*adjoin.Snapshot

func (s snapshots) open(ctx context.Context, path string) (*adjoin.Snapshot, error) {
	if snap := s[path]; snap != nil {
		return snap, nil
	}
	table, err := adjoin.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	s[path], err = table.Latest(ctx)
	return s[path], err
}

func serve(ctx context.Context, tables snapshots, r request) (a answer, err error) {
	runtime.GOMAXPROCS(r.Threads) // the garbage collector gets no spare core either
	snap, err := tables.open(ctx, r.Table)
	if err != nil {
		return a, err
	}
	raw, err := os.ReadFile(r.Queries)
	if err != nil {
		return a, err
	}
	queries, options := slices.Collect(slices.Chunk(vector.View[float32](raw), r.Dim)), r.Options.SearchOptions
	options.MaxNProbes, options.Select = r.Options.MaxNProbes, []string{}
	if r.Profile != "" {
		file, err := os.Create(r.Profile)
		if err != nil {
			return a, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return a, err
		}
		defer pprof.StopCPUProfile()
	}
	start := time.Now()
	results, err := search(ctx, snap, queries, options, r.Mode)
	if err != nil {
		return a, err
	}
	a = answer{Seconds: time.Since(start).Seconds(), Stats: results[0].Stats}
	var ids []int64
	for _, result := range results {
		for _, neighbors := range result.Neighbors {
			for _, neighbor := range neighbors {
				ids = append(ids, int64(neighbor.RowID))
			}
			ids = append(ids, slices.Repeat([]int64{-1}, options.K-len(neighbors))...)
		}
	}
	return a, os.WriteFile(r.IDs, vector.Bytes(ids), 0o600)
}

func search(ctx context.Context, snap *adjoin.Snapshot, queries [][]float32, options adjoin.SearchOptions, mode string) ([]*adjoin.Result, error) {
	size, clients := 1, 1
	switch mode {
	case "batch":
		size = len(queries)
	case "concurrent":
		clients = 8
	}
	results := make([]*adjoin.Result, len(queries)/size)
	var group errgroup.Group
	for client := range clients {
		group.Go(func() (err error) {
			for i := client; i < len(results) && err == nil; i += clients {
				results[i], err = snap.Search(ctx, queries[i*size:][:size], options)
			}
			return err
		})
	}
	return results, group.Wait()
}
