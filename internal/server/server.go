// Package server answers searches, joins and scans over HTTP. docs/server.md has the protocol.
package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/fault"
)

// Config is how a server behaves.
type Config struct {
	Limits
	// Token, unless empty, must come with every request. Without one, only loopback names are answered.
	Token string
	// TLS, unless nil, encrypts connections.
	TLS *tls.Config
	// Refresh is how often to look for new versions. With 0, every request that pins none looks.
	Refresh time.Duration
	// Prewarm loads a version's indexes before it is served.
	Prewarm bool
	// Options apply to every table.
	Options []adjoin.Option
	Log     *slog.Logger
}

// Server is an http.Handler for the tables that were added to it.
type Server struct {
	Config
	tokenHash [sha256.Size]byte
	mux       *http.ServeMux
	tables    sync.Map // name → *table
	gate      gate
	// streams and ranges hold a value for each join or scan, and for each range search, that is running.
	streams, ranges chan struct{}
	metrics         *metrics
	warnings        *warnings
}

// route is an operation. Its query parameters are only those listed, so that a typo cannot drop a filter.
type route struct {
	name, method, path string
	parameter          string
	handle             func(*Server, *exchange) error
}

var routes = []route{
	{"search", "POST", "/v1/tables/{name}/search", "", (*Server).search},
	{"join", "POST", "/v1/tables/{name}/join", "options", (*Server).join},
	{"scan", "POST", "/v1/tables/{name}/scan", "", (*Server).scan},
	{"table", "GET", "/v1/tables/{name}", "version", (*Server).describe},
	{"tables", "GET", "/v1/tables", "", (*Server).list},
	{"health", "GET", "/healthz", "", func(_ *Server, x *exchange) error { return x.sendJSON(map[string]string{"status": "ok"}) }},
	{"metrics", "GET", "/metrics", "", func(s *Server, x *exchange) error { s.metrics.handler.ServeHTTP(x, x.request); return nil }},
	{"openapi", "GET", "/openapi.json", "", func(_ *Server, x *exchange) error { return x.send(jsonType, openAPI) }},
}

//go:embed openapi.json
var openAPI []byte

// New returns a server without tables.
func New(config Config) *Server {
	s := &Server{Config: config, tokenHash: sha256.Sum256([]byte(config.Token)), mux: http.NewServeMux(),
		gate:    gate{mostRequests: config.Queue, mostBytes: config.Memory},
		streams: make(chan struct{}, config.Streams), ranges: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	s.Log = cmp.Or(s.Log, slog.New(slog.DiscardHandler))
	s.metrics, s.warnings = newMetrics(&s.gate), &warnings{log: s.Log}
	for _, r := range routes {
		s.mux.Handle(r.method+" "+r.path, s.handler(r))
		s.mux.Handle(r.path, s.handler(route{name: "other", handle: func(_ *Server, x *exchange) error {
			x.Header().Set("Allow", r.method)
			return refuse(http.StatusMethodNotAllowed, "option", "%s takes %s", r.path, r.method)
		}}))
	}
	s.mux.Handle("/", s.handler(route{name: "other", handle: func(*Server, *exchange) error {
		return fault.New(fault.ErrNotFound, "no such route: /openapi.json lists them")
	}}))
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) handler(route route) http.HandlerFunc {
	observe := s.metrics.forRoute(route.name)
	return func(w http.ResponseWriter, r *http.Request) {
		start, x := time.Now(), &exchange{ResponseWriter: w, request: r, timeout: s.ClientTimeout, status: http.StatusOK}
		err := fault.Guard(func() error {
			defer x.ticket.leave()
			if err := cmp.Or(s.authorize(route, x), x.checkQuery(route.parameter)); err != nil {
				return err
			}
			return route.handle(s, x)
		})
		if err != nil {
			p := x.problemOf(err)
			if x.fail(p); p.Status >= http.StatusInternalServerError {
				s.warnings.warn("request failed", r.PathValue("name"), p.Detail)
			}
		}
		elapsed := time.Since(start)
		if observe(x.status, elapsed); s.Log.Enabled(r.Context(), slog.LevelDebug) {
			s.Log.Debug("request", "method", r.Method, "path", r.URL.Path, "status", x.status, "seconds", elapsed.Seconds(), "error", err)
		}
		if err != nil && x.started {
			panic(http.ErrAbortHandler) // ends the connection without the last chunk
		}
	}
}

func (s *Server) authorize(route route, x *exchange) error {
	if s.Token == "" {
		// A web page can point a name of its own at 127.0.0.1, but cannot change the Host header.
		host, _, err := net.SplitHostPort(x.request.Host)
		if err != nil {
			host = strings.Trim(x.request.Host, "[]")
		}
		if !IsLoopback(host) {
			return refuse(http.StatusForbidden, "forbidden", "a server without a token answers only to localhost and loopback addresses")
		}
		return nil
	}
	scheme, token, _ := strings.Cut(x.request.Header.Get("Authorization"), " ")
	hash := sha256.Sum256([]byte(token))
	if subtle.ConstantTimeCompare(hash[:], s.tokenHash[:]) == 1 && strings.EqualFold(scheme, "Bearer") || route.name == "health" {
		return nil
	}
	x.Header().Set("WWW-Authenticate", "Bearer")
	return refuse(http.StatusUnauthorized, "unauthorized", "send the token as the header Authorization: Bearer TOKEN")
}

// IsLoopback reports whether a host name or address means this machine alone.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Serve answers until ctx ends, and then gives the requests in flight so long to finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener, grace time.Duration) error {
	const headerBytes, spareConnections = 64 << 10, 4096
	front := &http.Server{Handler: s, ReadTimeout: s.ClientTimeout, IdleTimeout: 4 * s.ClientTimeout, MaxHeaderBytes: headerBytes,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug)}
	defer front.Close()
	if listener = netutil.LimitListener(listener, int(s.Queue)+spareConnections); s.TLS != nil {
		listener = tls.NewListener(listener, s.TLS)
	}
	ended := make(chan error, 1)
	go func() { ended <- front.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	if grace == 0 {
		return nil
	}
	s.Log.Info("stopping", "requests", s.gate.requests.Load())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if err := front.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if cut := s.gate.requests.Load(); cut > 0 {
		return fmt.Errorf("%d requests were cut off, since they did not finish in %v", cut, grace)
	}
	return nil
}
