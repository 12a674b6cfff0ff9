package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// S3 is a folder in a bucket.
type S3 struct {
	client *s3Client
	bucket string
	// prefix is empty or ends in a slash.
	prefix string
}

// URI implements Objects.
func (s *S3) URI(name string) string {
	return strings.TrimSuffix("s3://"+s.bucket+"/"+s.prefix+name, "/")
}

// Remote implements Objects.
func (*S3) Remote(string) bool { return true }

func (s *S3) key(name string) *string { return new(s.prefix + name) }

func tagOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func (s *S3) head(ctx context.Context, name string) (out *s3.HeadObjectOutput, err error) {
	err = s.request(ctx, name, func() (err error) {
		out, err = s.client.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: s.key(name)})
		return err
	})
	return out, err
}

// Stat implements Store.
func (s *S3) Stat(ctx context.Context, name string) (Info, error) {
	out, err := s.head(ctx, name)
	if err == nil {
		return Info{Name: name, Size: aws.ToInt64(out.ContentLength), Tag: tagOf(out.ETag), Modified: aws.ToTime(out.LastModified)}, nil
	}
	// A refused HEAD has no body to say why, nor whether it is the key or the bucket that is missing.
	_, present := s.client.present.Load(s.bucket)
	if status := replyOf(err).status; status == http.StatusBadRequest || status == http.StatusNotFound && !present {
		err = cmp.Or(s.request(ctx, name, func() error {
			out, err := s.client.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: s.key(name), Range: new("bytes=0-0")})
			if err == nil {
				out.Body.Close()
			}
			return err
		}), err)
	}
	return Info{}, err
}

// Get implements Store. The object may be replaced at any time, so a cut body is read again from its start.
func (s *S3) Get(ctx context.Context, name string) (data []byte, err error) {
	err = s.request(ctx, name, func() error {
		out, err := s.client.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: s.key(name)})
		if err != nil {
			return err
		}
		defer out.Body.Close()
		data, err = io.ReadAll(out.Body)
		if count(ctx, 0, int64(len(data)), 0); err != nil {
			data = nil
			return cutBody{err, false}
		}
		return nil
	})
	return data, err
}

// ReadAt implements Objects.
func (s *S3) ReadAt(ctx context.Context, object Info, p []byte, offset int64) error {
	return throughDisk(ctx, s.client.endpoint+" "+s.URI(object.Name), object, p, offset,
		func(ctx context.Context, p []byte, offset int64) error { return s.fetch(ctx, object, p, offset) })
}

// fetch fills p with one GET, and with one more for the rest whenever a body is cut.
func (s *S3) fetch(ctx context.Context, object Info, p []byte, offset int64) error {
	if len(p) == 0 {
		return ctx.Err()
	}
	if offset < 0 || offset+int64(len(p)) > object.Size {
		return io.EOF
	}
	uri := s.URI(object.Name)
	err := s.request(ctx, object.Name, func() error {
		span := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
		in := &s3.GetObjectInput{Bucket: &s.bucket, Key: s.key(object.Name), Range: new("bytes=" + span)}
		if object.Tag != "" {
			in.IfMatch = new(`"` + object.Tag + `"`)
		}
		out, err := s.client.api.GetObject(ctx, in)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		found := Info{Size: aws.ToInt64(out.ContentLength), Tag: tagOf(out.ETag)}
		first, last := int64(0), found.Size-1
		if out.ContentRange != nil {
			if _, err := fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &found.Size); err != nil {
				return fmt.Errorf("the server sent the range %q", *out.ContentRange)
			}
		}
		if err := Unchanged(uri, object, found, nil); err != nil {
			return err
		}
		if sent := fmt.Sprintf("%d-%d", first, last); sent != span {
			return fmt.Errorf("the server sent the bytes %s, not %s", sent, span)
		}
		n, err := io.ReadFull(out.Body, p)
		count(ctx, 0, int64(n), 0)
		p, offset, object.Tag = p[n:], offset+int64(n), found.Tag // the rest must be of the same content
		if err != nil {
			return cutBody{err, n > 0}
		}
		return nil
	})
	if status := replyOf(err).status; status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable {
		found, statErr := s.Stat(ctx, object.Name)
		return cmp.Or(Unchanged(uri, object, found, statErr), err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Unchanged(uri, object, Info{}, err)
	}
	return err
}

// List implements Store.
func (s *S3) List(ctx context.Context, folder string) ([]Info, error) {
	return s.listPrefix(ctx, asPrefix(folder))
}

func asPrefix(folder string) string {
	if folder = strings.TrimRight(folder, "/"); folder == "" {
		return ""
	}
	return folder + "/"
}

// listPrefix leaves out the objects that some tools store to stand for folders.
func (s *S3) listPrefix(ctx context.Context, prefix string) (found []Info, err error) {
	in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: s.key(prefix)}
	for {
		var page *s3.ListObjectsV2Output
		if err := s.request(ctx, prefix, func() (err error) {
			page, err = s.client.api.ListObjectsV2(ctx, in)
			if err == nil && page.IsTruncated == nil && page.Name == nil { // the SDK takes no body for an empty listing
				return cutBody{io.ErrUnexpectedEOF, false}
			}
			return err
		}); err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			if key := aws.ToString(object.Key); !strings.HasSuffix(key, "/") && !strings.HasSuffix(key, "_$folder$") {
				found = append(found, Info{Name: strings.TrimPrefix(key, s.prefix), Size: aws.ToInt64(object.Size), Tag: tagOf(object.ETag), Modified: aws.ToTime(object.LastModified)})
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			slices.SortFunc(found, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
			return found, nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(in.ContinuationToken) {
			return nil, fmt.Errorf("%s: the server cut the listing short, and gave no way to continue it", s.URI(prefix))
		}
		in.ContinuationToken = page.NextContinuationToken
	}
}

// Delete implements Objects.
func (s *S3) Delete(ctx context.Context, name string) error {
	err := s.request(ctx, name, func() error {
		_, err := s.client.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
