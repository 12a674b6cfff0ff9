// Package s3test starts S3 servers on loopback for tests, and points the process's AWS variables at them.
package s3test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

const accessKey, secretKey = "adjoin-test", "adjoin-test-secret"

// Request is an entry of a server's log.
type Request struct {
	Method string
	// Key is empty in a listing.
	Key string
	// Range is the header, such as "bytes=0-99".
	Range string
	Query string
}

// Server is an S3 endpoint with one bucket.
type Server struct {
	// Bucket is unique, so that nothing that the process cached for another server applies.
	Bucket   string
	Endpoint string

	mu      sync.Mutex
	handler http.Handler
	hook    func(*http.Request)
	log     []Request
}

// Start serves an S3 from memory until the test ends.
func Start(t testing.TB) *Server {
	backend := s3mem.New()
	s := serve(t, gofakes3.New(backend).Server())
	if err := backend.CreateBucket(s.Bucket); err != nil {
		t.Fatal(err)
	}
	return s
}

func serve(t testing.TB, handler http.Handler) *Server {
	s := &Server{Bucket: "b-" + strings.ToLower(rand.Text()[:10]), handler: handler}
	listener := httptest.NewServer(http.HandlerFunc(s.serveHTTP))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.Endpoint = listener.URL
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": s.Endpoint, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey,
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
	} {
		t.Setenv(name, value)
	}
	return s
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	s.mu.Lock()
	s.log = append(s.log, Request{r.Method, key, r.Header.Get("Range"), r.URL.RawQuery})
	hook, handler := s.hook, s.handler
	s.mu.Unlock()
	if hook != nil {
		hook(r)
	}
	handler.ServeHTTP(w, r)
}

// URI names an object or a folder in the bucket.
func (s *Server) URI(name string) string { return "s3://" + s.Bucket + "/" + name }

// Requests returns those that have arrived since the last Reset, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

// Reset empties the log.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = nil
}

// Hook has f called for each request, after it is logged and before it is served. Calls overlap. Nil removes it.
func (s *Server) Hook(f func(*http.Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = f
}

// Intercept puts f in front of the server, to answer requests itself or pass them to next.
func (s *Server) Intercept(f func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.handler
	s.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f(w, r, next) })
}
