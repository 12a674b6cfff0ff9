package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	// Parts double in size after each thousand, so that the 10,000 that S3 allows hold terabytes.
	firstPartBytes = 8 << 20
	partsOfOneSize = 1000
	partsInFlight  = 4
	// markKey is the metadata by which an upload knows its own object.
	markKey = "adjoin-upload"
	grace   = 5 * time.Second
)

// withGrace returns a context that outlasts ctx a little, for requests that leave garbage if they are cut off.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lasting, func() {
		stop()
		cancel()
	}
}

// Create implements Objects. It refuses a server that could not commit the object to a table.
func (s *S3) Create(ctx context.Context, name string) (Writer, error) {
	if err := s.checkConditional(ctx); err != nil {
		return nil, err
	}
	return s.newUpload(ctx, name), nil
}

// upload is one PUT, or a multipart upload once it outgrows a part.
type upload struct {
	*S3
	ctx        context.Context
	name, mark string
	buffer     []byte
	// id is nil unless a multipart upload is under way.
	id    *string
	parts []*types.CompletedPart
	// sending ends, with the cause, when a part fails or the upload is over.
	sending context.Context
	stop    context.CancelCauseFunc
	senders errgroup.Group
}

func (s *S3) newUpload(ctx context.Context, name string) *upload {
	u := &upload{S3: s, ctx: ctx, name: name, mark: rand.Text()}
	u.sending, u.stop = context.WithCancelCause(ctx)
	u.senders.SetLimit(partsInFlight)
	return u
}

func (u *upload) Write(p []byte) (written int, err error) {
	for written < len(p) && u.sending.Err() == nil {
		room := firstPartBytes<<(len(u.parts)/partsOfOneSize) - len(u.buffer)
		if room == 0 {
			u.sendPart()
			continue
		}
		if u.buffer == nil && u.id != nil {
			u.buffer = make([]byte, 0, room)
		}
		n := min(room, len(p)-written)
		u.buffer, written = append(u.buffer, p[written:written+n]...), written+n
	}
	return written, context.Cause(u.sending)
}

func (u *upload) begin() error {
	ctx, release := withGrace(u.ctx)
	defer release()
	return u.request(ctx, u.name, func() error {
		out, err := u.client.api.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &u.bucket, Key: u.key(u.name), Metadata: map[string]string{markKey: u.mark}})
		if err == nil {
			u.id = out.UploadId
		}
		return err
	})
}

// sendPart hands the buffer to a sender, waiting for one to be free.
func (u *upload) sendPart() {
	if u.id == nil {
		if err := u.begin(); err != nil {
			u.stop(err)
			return
		}
	}
	data, part := u.buffer, &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.buffer, u.parts = nil, append(u.parts, part)
	u.senders.Go(func() error {
		err := u.request(u.sending, u.name, func() error {
			out, err := u.client.api.UploadPart(u.sending, &s3.UploadPartInput{Bucket: &u.bucket, Key: u.key(u.name), UploadId: u.id, PartNumber: part.PartNumber, Body: bytes.NewReader(data)})
			if err == nil {
				part.ETag = out.ETag
			}
			return err
		})
		if err != nil {
			u.stop(err)
		}
		return nil
	})
}

func (u *upload) Commit() error {
	defer u.Abort()
	if u.id != nil && len(u.buffer) > 0 && u.sending.Err() == nil {
		u.sendPart()
	}
	if err := cmp.Or(u.senders.Wait(), context.Cause(u.sending)); err != nil {
		return err
	}
	ctx, release := withGrace(u.ctx)
	defer release()
	if u.id == nil {
		_, err := u.put(ctx, u.name, u.buffer, nil)
		return err
	}
	whole := &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		whole.Parts = append(whole.Parts, *part)
	}
	err := u.request(ctx, u.name, func() error {
		out, err := u.client.api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: &u.bucket, Key: u.key(u.name), UploadId: u.id, MultipartUpload: whole})
		if err == nil && out.ETag == nil { // the status comes before the outcome is known
			return cutBody{io.ErrUnexpectedEOF, false}
		}
		return err
	})
	if err != nil { // an attempt whose reply was lost may have completed it
		if out, headErr := u.head(ctx, u.name); headErr != nil || out.Metadata[markKey] != u.mark {
			return err
		}
	}
	u.id = nil
	return nil
}

func (u *upload) Abort() {
	u.stop(fs.ErrClosed)
	_ = u.senders.Wait()
	if u.buffer = nil; u.id == nil {
		return
	}
	ctx, release := withGrace(u.sending)
	defer release()
	_ = u.request(ctx, u.name, func() error { // what stays is for the bucket's lifecycle rule
		_, err := u.client.api.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &u.bucket, Key: u.key(u.name), UploadId: u.id})
		return err
	})
	u.id = nil
}
