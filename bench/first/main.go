// Command first times what a new process does with a table: it opens it, perhaps prewarms it, and asks one query
// several times. The request is JSON on standard input, and the answer JSON on standard output.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/adjoindb/adjoin"
)

type request struct {
	Table    string
	Limits   adjoin.ReadLimits
	Prewarm  bool
	Query    []float32
	Options  adjoin.SearchOptions
	Searches int
}

// step is opening, prewarming or one search. Its times are in Unix nanoseconds, as in the log of bench/delay.
type step struct {
	Start    int64    `json:"start"`
	End      int64    `json:"end"`
	Requests int64    `json:"requests"`
	Bytes    int64    `json:"bytes"`
	IDs      []uint64 `json:"ids,omitempty"`
}

func main() {
	var r request
	in := json.NewDecoder(os.Stdin)
	in.DisallowUnknownFields()
	must(in.Decode(&r))
	must(adjoin.SetReadLimits(r.Limits))

	ctx := context.Background()
	var steps []step
	timed := func(do func(*step)) {
		s := step{Start: time.Now().UnixNano()}
		do(&s)
		s.End = time.Now().UnixNano()
		steps = append(steps, s)
	}
	var snap *adjoin.Snapshot
	timed(func(*step) {
		table, err := adjoin.Open(ctx, r.Table)
		must(err)
		snap, err = table.Latest(ctx)
		must(err)
	})
	if r.Prewarm {
		timed(func(*step) { must(snap.Prewarm(ctx)) })
	}
	for range r.Searches {
		timed(func(s *step) {
			result, err := snap.Search(ctx, [][]float32{r.Query}, r.Options)
			must(err)
			s.Requests, s.Bytes = result.Stats.StoreRequests, result.Stats.StoreBytes
			for _, neighbor := range result.Neighbors[0] {
				s.IDs = append(s.IDs, neighbor.RowID)
			}
		})
	}
	must(json.NewEncoder(os.Stdout).Encode(steps))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
