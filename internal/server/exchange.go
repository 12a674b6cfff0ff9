package server

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
)

const (
	jsonType      = "application/json"
	arrowType     = "application/vnd.apache.arrow.stream"
	versionHeader = "Adjoin-Version"
	// bufferBytes is how much of a response is gathered before it is sent.
	bufferBytes = 64 << 10
)

// exchange is one request and its response.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	timeout time.Duration
	ticket  ticket
	status  int
	// started says that part of the response was written, and broken that writing failed.
	started, broken bool
}

// Write gives the client the timeout to take each megabyte.
func (x *exchange) Write(p []byte) (written int, err error) {
	x.started = true
	for piece := range slices.Chunk(p, 1<<20) {
		if x.timeout > 0 {
			_ = http.NewResponseController(x.ResponseWriter).SetWriteDeadline(time.Now().Add(x.timeout))
		}
		n, err := x.ResponseWriter.Write(piece)
		if written += n; err != nil {
			x.broken = true
			return written, err
		}
	}
	return written, nil
}

func (x *exchange) flush() error {
	err := http.NewResponseController(x.ResponseWriter).Flush()
	x.broken = x.broken || err != nil
	return err
}

func (x *exchange) send(contentType string, body []byte) error {
	x.Header().Set("Content-Type", contentType)
	x.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, err := x.Write(body)
	return err
}

func (x *exchange) sendJSON(value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return x.send(jsonType, append(body, '\n'))
}

func (x *exchange) reportVersion(v *version) {
	x.Header().Set(versionHeader, strconv.FormatUint(v.info.Version, 10))
}

func (x *exchange) checkQuery(allowed string) error {
	if x.request.URL.RawQuery == "" {
		return nil
	}
	query, err := url.ParseQuery(x.request.URL.RawQuery)
	if err != nil {
		return badOption("the URL's query is malformed: %v", err)
	}
	for name, values := range query {
		if name != allowed {
			return badOption("unknown query parameter %.40q", name)
		}
		if len(values) > 1 || values[0] == "" {
			return badOption("the query parameter %q is empty or repeated", name)
		}
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func recycle(buffer *[]byte) {
	if cap(*buffer) <= 2*bufferBytes {
		*buffer = (*buffer)[:0]
		buffers.Put(buffer)
	}
}

func tooLarge(limit int64, advice string) error {
	return refuse(http.StatusRequestEntityTooLarge, "limit", "the body has over %d bytes: %s", limit, advice)
}

// readFailure explains why a body could not be read.
func readFailure(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refuse(http.StatusRequestTimeout, "timeout", "the body came too slowly")
	}
	return fault.New(fault.ErrInput, "cannot read the body: %v", err)
}

// readJSON reads and parses a body, claiming memory as it arrives.
func (s *Server) readJSON(x *exchange, operation operation) (*request, error) {
	const expansion = 3 // the text, and up to twice as much in vectors
	limit, declared := min(s.Body, s.Memory/(expansion+1)), x.request.ContentLength
	buffer := buffers.Get().(*[]byte)
	defer recycle(buffer)
	for size := int64(0); ; {
		if max(declared, int64(len(*buffer))) > limit {
			return nil, tooLarge(limit, "send less, or raise --max-body and --memory")
		}
		if int64(len(*buffer)) == size {
			next := min(max(4*size, bufferBytes), limit+1)
			if declared >= 0 {
				next = min(next, declared+1)
			}
			if err := x.ticket.reserve(expansion * (next - size)); err != nil {
				return nil, err
			}
			*buffer, size = slices.Grow(*buffer, int(next-size)), next
		}
		n, err := x.request.Body.Read((*buffer)[len(*buffer):size])
		*buffer = (*buffer)[:len(*buffer)+n]
		if err == io.EOF && int64(len(*buffer)) <= limit {
			return parseRequest(*buffer, operation, &s.Limits, &x.ticket)
		} else if err != nil && err != io.EOF {
			return nil, readFailure(err)
		}
	}
}
