// Command pgload sends searches to PostgreSQL over a Unix socket, as prepared statements with
// binary vectors. It reads one job as JSON from stdin, and prints a JSON list of the replies.
package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

type job struct {
	Connection string
	Settings   map[string]string
	SQL        string // takes the vector, and a window if there are any; returns a bigint first
	Queries    string // a file of little-endian float32
	Dim        int
	Windows    string // a file of little-endian float64 pairs
	Clients    int
	Seconds    float64
	AtLeast    int64 // requests, however long they take
}

type reply struct {
	Request int64   `json:"request"`
	Start   float64 `json:"start"`
	End     float64 `json:"end"`
	IDs     []int64 `json:"ids"`
}

// arguments are in PostgreSQL's binary format.
type arguments struct {
	vectors [][]byte
	windows []byte
}

func main() {
	log.SetFlags(0)
	runtime.GOMAXPROCS(1) // idle threads would spin
	if err := run(context.Background()); err != nil {
		log.Fatal("pgload: ", err)
	}
}

func run(ctx context.Context) error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	args, err := readArguments(j)
	if err != nil {
		return err
	}
	conns := make([]*pgconn.PgConn, j.Clients)
	for c := range conns {
		if conns[c], err = connect(ctx, j); err != nil {
			return err
		}
		defer conns[c].Close(ctx)
		if _, err := search(ctx, conns[c], args.at(math.MaxInt32-c)); err != nil { // fills its caches
			return err
		}
	}
	var (
		clients errgroup.Group
		sent    atomic.Int64
		replies = make([][]reply, len(conns))
		start   = time.Now()
	)
	for c, conn := range conns {
		clients.Go(func() error {
			for {
				i, began := sent.Add(1)-1, time.Since(start).Seconds()
				if began >= j.Seconds && i >= j.AtLeast {
					return nil
				}
				ids, err := search(ctx, conn, args.at(int(i)))
				if err != nil {
					return err
				}
				replies[c] = append(replies[c], reply{i, began, time.Since(start).Seconds(), ids})
			}
		})
	}
	if err := clients.Wait(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(slices.Concat(replies...))
}

func connect(ctx context.Context, j job) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(j.Connection)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = j.Settings
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	_, err = conn.Prepare(ctx, "search", j.SQL, nil)
	return conn, err
}

func search(ctx context.Context, conn *pgconn.PgConn, args [][]byte) ([]int64, error) {
	inBinary, ids := []int16{1}, []int64{}
	rows := conn.ExecPrepared(ctx, "search", args, inBinary, inBinary)
	for rows.NextRow() {
		ids = append(ids, int64(binary.BigEndian.Uint64(rows.Values()[0])))
	}
	_, err := rows.Close()
	return ids, err
}

func readArguments(j job) (arguments, error) {
	values, err := readBigEndian(j.Queries, 4)
	if err != nil {
		return arguments{}, err
	}
	var args arguments
	head := []byte{byte(j.Dim >> 8), byte(j.Dim), 0, 0}
	for vector := range slices.Chunk(values, 4*j.Dim) {
		args.vectors = append(args.vectors, slices.Concat(head, vector))
	}
	args.windows, err = readBigEndian(j.Windows, 8)
	return args, err
}

// at returns the arguments of the ith request, which takes the vectors and the windows in turn.
func (a arguments) at(i int) [][]byte {
	vector := a.vectors[i%len(a.vectors)]
	if len(a.windows) == 0 {
		return [][]byte{vector}
	}
	window := a.windows[16*i%len(a.windows):]
	return [][]byte{vector, window[:8], window[8:16]}
}

// readBigEndian reads a file of little-endian numbers of this width, and turns each around.
func readBigEndian(path string, width int) ([]byte, error) {
	data, err := os.ReadFile(path)
	for number := range slices.Chunk(data, width) {
		slices.Reverse(number)
	}
	return data, err
}
