// Command delay makes a server on loopback seem distant. It passes each request on after a wait, and keeps a log,
// which GET /_log returns as JSON and clears. It prints its own URL when it is ready.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

// exchange is one request. Its times are in Unix nanoseconds, and Bytes counts the body of the reply.
type exchange struct {
	Request string `json:"request"`
	Start   int64  `json:"start"`
	End     int64  `json:"end"`
	Bytes   int64  `json:"bytes"`
}

// meter notes the time before each write, so that whatever a client does with a reply comes after its End.
type meter struct {
	http.ResponseWriter
	exchange
}

func (m *meter) WriteHeader(status int) {
	m.End = time.Now().UnixNano()
	m.ResponseWriter.WriteHeader(status)
}

func (m *meter) Write(p []byte) (int, error) {
	m.End = time.Now().UnixNano()
	n, err := m.ResponseWriter.Write(p)
	m.Bytes += int64(n)
	return n, err
}

type proxy struct {
	server http.Handler
	wait   time.Duration
	// serving is shared by requests under way, so that the log waits for them.
	serving sync.RWMutex
	logging sync.Mutex
	log     []exchange
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/_log" {
		p.serving.Lock()
		defer p.serving.Unlock()
		_ = json.NewEncoder(w).Encode(p.log)
		p.log = p.log[:0]
		return
	}
	p.serving.RLock()
	defer p.serving.RUnlock()
	m := &meter{w, exchange{Request: fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("Range")), Start: time.Now().UnixNano()}}
	defer func() { // a reply that is cut ends in a panic
		p.logging.Lock()
		defer p.logging.Unlock()
		p.log = append(p.log, m.exchange)
	}()
	time.Sleep(p.wait)
	p.server.ServeHTTP(m, r)
}

func main() {
	port := flag.Int("port", 0, "the server's port on 127.0.0.1")
	wait := flag.Duration("wait", 30*time.Millisecond, "what to add to each request")
	flag.Parse()
	if *port == 0 {
		log.Fatal("-port is required")
	}
	// This kind of proxy keeps the Host header, which S3's signatures cover.
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", *port)})
	server.Transport = &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}
	server.ErrorLog = log.New(io.Discard, "", 0) // clients may hang up, and report real failures themselves
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, &proxy{server: server, wait: *wait, log: []exchange{}}))
}
