package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
)

const optionsKey = "adjoin.options"

// nearOptionsKey matches typos, which would drop a filter.
var nearOptionsKey = regexp.MustCompile(`(?i)^adjoin.?option`)

// spool is a join's whole body, in memory or in a scratch file. It is read before anything is answered, since
// few clients can receive while they send.
type spool struct {
	io.ReaderAt
	size int64
	file *os.File
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name()) // Windows cannot remove it while it is open
	}
}

// upload reads a body of up to limit bytes, and gives the client the timeout for each megabyte.
type upload struct {
	*exchange
	limit, read, renewAt int64
}

func (u *upload) Read(p []byte) (int, error) {
	control := http.NewResponseController(u.ResponseWriter)
	if u.timeout > 0 && u.read >= u.renewAt {
		u.renewAt = u.read + 1<<20
		_ = control.SetReadDeadline(time.Now().Add(u.timeout))
	}
	n, err := u.request.Body.Read(p)
	switch u.read += int64(n); {
	case max(u.read, u.request.ContentLength) > u.limit:
		return n, tooLarge(u.limit, "split the left side, or raise --max-join-body")
	case errors.Is(err, io.EOF):
		_ = control.SetReadDeadline(time.Time{})
	case err != nil:
		err = readFailure(err)
	}
	return n, err
}

func (s *Server) spoolBody(x *exchange) (*spool, error) {
	body, small := &upload{exchange: x, limit: s.JoinBody}, min(4<<20, s.Memory/16)
	if x.request.ContentLength > s.JoinBody {
		return nil, tooLarge(s.JoinBody, "split the left side, or raise --max-join-body")
	}
	if err := x.ticket.reserve(2 * small); err != nil {
		return nil, err
	}
	var head bytes.Buffer
	if x.request.ContentLength <= small {
		head.Grow(int(max(x.request.ContentLength, 0)) + bytes.MinRead)
		if _, err := io.CopyN(&head, body, small+1); errors.Is(err, io.EOF) {
			return &spool{ReaderAt: bytes.NewReader(head.Bytes()), size: int64(head.Len())}, nil
		} else if err != nil {
			return nil, err
		}
	}
	file, err := os.CreateTemp("", "adjoin-")
	if err == nil {
		_ = os.Remove(file.Name()) // so that not even a crash leaves it behind
		spooled := &spool{ReaderAt: file, file: file}
		spooled.size, err = io.CopyBuffer(struct{ io.Writer }{file}, struct{ io.Reader }{io.MultiReader(&head, body)}, make([]byte, 256<<10))
		if err == nil {
			return spooled, nil
		}
		if spooled.close(); !errors.As(err, new(*fs.PathError)) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("cannot write scratch data (TMPDIR chooses the folder): %w", err)
}

// boundedAllocator refuses what a compressed buffer may claim to hold. The Arrow reader makes the panic an error.
type boundedAllocator struct {
	memory.Allocator
	most int64
}

func (a boundedAllocator) check(size int) int {
	if int64(size) > a.most {
		panic(fmt.Errorf("a buffer of %d bytes exceeds limit %d", size, a.most))
	}
	return size
}

func (a boundedAllocator) Allocate(size int) []byte { return a.Allocator.Allocate(a.check(size)) }

func (a boundedAllocator) Reallocate(size int, b []byte) []byte {
	return a.Allocator.Reallocate(a.check(size), b)
}

// wholeStream fails where the body goes on after its stream, since the rows of a second one would be lost.
type wholeStream struct {
	*ipc.Reader
	body  *io.SectionReader
	ended bool
}

func (w *wholeStream) Next() bool {
	w.ended = !w.Reader.Next()
	return !w.ended
}

func (w *wholeStream) Err() error {
	if err := w.Reader.Err(); err != nil || !w.ended {
		return err
	}
	if at, _ := w.body.Seek(0, io.SeekCurrent); at < w.body.Size() { // telling the offset cannot fail
		return fmt.Errorf("%d bytes follow the end of the stream: send one stream", w.body.Size()-at)
	}
	return nil
}

func (s *Server) openArrow(rows *spool) (*wholeStream, error) {
	const padding = 64
	body := io.NewSectionReader(rows, 0, rows.size)
	reader := &wholeStream{body: body}
	err := fault.Guard(func() (err error) {
		reader.Reader, err = ipc.NewReader(body, ipc.WithAllocator(boundedAllocator{columns.Allocator, s.Batch + padding}),
			ipc.WithBodySizeLimit(min(s.Batch, body.Size())), ipc.WithMetadataSizeLimit(min(s.Body, body.Size()+1)))
		return err
	})
	if err != nil {
		return nil, fault.New(fault.ErrInput, "the body is not an Arrow IPC stream (JSON needs the Content-Type %s): %v", jsonType, err)
	}
	return reader, nil
}

// arrowOptions returns the options that came with left rows, in their schema or in the URL.
func (s *Server) arrowOptions(x *exchange, rows *spool) (*request, error) {
	reader, err := s.openArrow(rows)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	given, metadata := x.request.URL.Query()["options"], reader.Schema().Metadata()
	for i, key := range metadata.Keys() {
		if key == optionsKey {
			given = append(given, metadata.Values()[i])
		} else if nearOptionsKey.MatchString(key) {
			return nil, badOption("unknown metadata key %.40q: use %s", key, optionsKey)
		}
	}
	switch len(given) {
	case 0:
		return &request{}, nil
	case 1:
		return parseRequest([]byte(given[0]), onJoin, &s.Limits, &x.ticket)
	}
	return nil, badOption("the options are in both the schema and the URL")
}
