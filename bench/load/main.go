// Command load sends searches to `adjoin serve` on loopback, over keep-alive connections.
//
// It reads one job as JSON from stdin, and prints one line for each reply:
//
//	REQUEST STATUS START_NS END_NS BODY
//
// The status is 0, and the body the error, where no reply came. It shares the cores with the
// server, so it encodes the vectors beforehand and leaves the replies for its caller to decode.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

type job struct {
	Port    int
	Table   string
	Queries string // a file of little-endian float32
	Dim     int
	Windows string          // a file of little-endian float64 pairs, to bind to $lo and $hi in turn
	Options json.RawMessage // the other fields of each request
	Clients int
	Seconds float64
	AtLeast int64   // requests, however long they take
	Rate    float64 // requests a second, whatever the replies do; 0 lets each client wait for its last
}

func main() {
	log.SetFlags(0)
	runtime.GOMAXPROCS(1) // idle threads would spin
	debug.SetGCPercent(400)
	if err := run(); err != nil {
		log.Fatal("load: ", err)
	}
}

func run() error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	requests, err := encode(j)
	if err != nil {
		return err
	}
	var (
		out     = bufio.NewWriterSize(os.Stdout, 1<<20)
		outLock sync.Mutex
		sent    atomic.Int64
		clients sync.WaitGroup
		start   = time.Now()
	)
	for range j.Clients {
		clients.Go(func() {
			c := connection{port: j.Port}
			defer c.close()
			var request []byte
			for {
				i := sent.Add(1) - 1
				if j.Rate > 0 {
					due := float64(i) / j.Rate
					time.Sleep(time.Duration(due*float64(time.Second)) - time.Since(start))
				}
				began := time.Since(start)
				if began.Seconds() >= j.Seconds && i >= j.AtLeast {
					return
				}
				request = requests.appendTo(request[:0], int(i))
				status, body, err := c.exchange(request)
				ended := time.Since(start)
				if err != nil {
					body = []byte(err.Error())
				}
				outLock.Lock()
				_, _ = fmt.Fprintf(out, "%d %d %d %d %s\n", i, status, began, ended, bytes.TrimSpace(body)) // Flush reports
				outLock.Unlock()
			}
		})
	}
	clients.Wait()
	return out.Flush()
}
