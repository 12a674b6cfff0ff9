package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/adjoindb/adjoin/internal/fault"
)

// ErrNotStored marks a failure of PutIfAbsent that is known to have stored nothing.
var ErrNotStored = errors.New("nothing was stored")

// put stores an object with one request. It reports whether an attempt failed that may have been carried out.
func (s *S3) put(ctx context.Context, name string, data []byte, ifNoneMatch *string) (doubtful bool, err error) {
	err = s.request(ctx, name, func() error {
		_, err := s.client.api.PutObject(ctx, &s3.PutObjectInput{Bucket: &s.bucket, Key: s.key(name), Body: bytes.NewReader(data), IfNoneMatch: ifNoneMatch})
		doubtful = doubtful || err != nil && replyOf(err).status/100 != 4
		return err
	})
	return doubtful, err
}

// PutIfAbsent implements Store. After a lost reply, it takes an object with the same content for its own.
func (s *S3) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	if err := s.checkConditional(ctx); err != nil {
		return fault.New(ErrNotStored, "%w", err)
	}
	doubtful, err := s.put(ctx, name, data, new("*"))
	taken := replyOf(err).status == http.StatusPreconditionFailed
	switch {
	case err == nil:
		return nil
	case taken && !doubtful:
		return &fs.PathError{Op: "put", Path: s.URI(name), Err: fs.ErrExist}
	case !doubtful:
		return fault.New(ErrNotStored, "%w", err)
	case !taken:
		return err
	}
	if stored, err := s.Get(ctx, name); err != nil || bytes.Equal(stored, data) {
		return err
	}
	// This is no fs.ErrExist, since the put may have succeeded and its object been replaced since.
	return fmt.Errorf("%s: a reply was lost, and another writer's object is there now", s.URI(name))
}

// checkConditional refuses a server on which two writers could both commit one version. It tries once for each
// bucket, with an object that is named like any unfinished file of a table.
func (s *S3) checkConditional(ctx context.Context) error {
	if _, ok := s.client.conditional.Load(s.bucket); ok {
		return nil
	}
	name := "." + rand.Text() + ".tmp"
	lasting, release := withGrace(ctx)
	defer release()
	defer s.Delete(lasting, name) //nolint:errcheck // what stays is only garbage

	// The second put must fail, unless a vacuum has just removed the first.
	for range 4 {
		_, err := s.put(lasting, name, []byte{0}, new("*"))
		if status := replyOf(err).status; status == http.StatusPreconditionFailed {
			s.client.conditional.Store(s.bucket, true)
			return nil
		} else if status == http.StatusNotImplemented {
			break
		} else if err != nil {
			return err
		}
	}
	return fault.New(fault.ErrOption, "%s: the server does not honour If-None-Match, so writers could overwrite each other's commits: tables there can only be read", s.URI(""))
}
