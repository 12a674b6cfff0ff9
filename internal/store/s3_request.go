package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/adjoindb/adjoin/internal/fault"
)

const (
	firstBackoff   = 25 * time.Millisecond
	longestBackoff = 5 * time.Second
)

// cutBody is a reply that ended early. One that advanced the read does not count as a failed attempt.
type cutBody struct {
	error
	advanced bool
}

// request makes attempts until one succeeds, fails for good or is the last. It stands in for the SDK's retries,
// which cover no body and share a quota that one burst of errors exhausts.
func (s *S3) request(ctx context.Context, name string, attempt func() error) error {
	if provider := s.client.credentials; provider != nil {
		if _, err := provider.Retrieve(ctx); err != nil {
			return cmp.Or(ctx.Err(), error(&s3Error{kind: fs.ErrPermission, cause: err, text: fmt.Sprintf(
				"%s: found no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or for a public bucket AWS_NO_SIGN_REQUEST=true (%v)", s.URI(name), err)}))
		}
	}
	for failures := 0; ctx.Err() == nil; {
		count(ctx, 1, 0, 0)
		err := attempt()
		if err == nil || replyOf(err).code == "NoSuchKey" {
			s.client.present.LoadOrStore(s.bucket, true)
		}
		if err == nil {
			return nil
		}
		if cut, ok := errors.AsType[cutBody](err); ok && cut.advanced {
			continue
		}
		if failures++; !transient(err) || failures >= s.client.attempts {
			return cmp.Or(ctx.Err(), s.explain(name, err))
		}
		backoff := min(firstBackoff<<min(failures-1, 16), longestBackoff)
		select {
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// reply is what a server said in refusing a request. Its status is 0 where it said nothing.
type reply struct {
	status                int
	code, message, region string
}

func replyOf(err error) (r reply) {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		r.status, r.region = response.Response.StatusCode, response.Response.Header.Get("X-Amz-Bucket-Region")
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		r.code, r.message = api.ErrorCode(), api.ErrorMessage()
	}
	return r
}

func transient(err error) bool {
	if _, ok := errors.AsType[cutBody](err); ok {
		return true
	}
	if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		lookup, ok := errors.AsType[*net.DNSError](err)
		return !untrusted && (!ok || !lookup.IsNotFound)
	}
	r := replyOf(err)
	// A 200 fails when its body is cut, or holds an error. A 409 is a race between conditional puts.
	return slices.Contains([]int{200, 408, 409, 429, 500, 502, 503, 504}, r.status) || r.code == "RequestTimeout"
}

// s3Error says plainly what the SDK's error, its cause, says at length.
type s3Error struct {
	text        string
	kind, cause error
}

func (e *s3Error) Error() string        { return e.text }
func (e *s3Error) Is(target error) bool { return target == e.kind }
func (e *s3Error) Unwrap() error        { return e.cause }

func (s *S3) explain(name string, err error) error {
	plain := func(kind error, format string, args ...any) error {
		return &s3Error{s.URI(name) + ": " + fmt.Sprintf(format, args...), kind, err}
	}
	r := replyOf(err)
	said := cmp.Or(r.code, http.StatusText(r.status))
	if r.message != "" && r.message != said {
		said += ": " + r.message
	}
	unsent, isUnsent := errors.AsType[*smithyhttp.RequestSendError](err)
	switch {
	case errors.Is(err, fault.ErrDamaged):
		return err
	case isUnsent:
		// The cause is left out of the chain, where a missing file or a cancelled attempt would mislead.
		return fmt.Errorf("%s: no answer from the server: %s", s.URI(name), unsent.Err.Error())
	case r.status < 300:
		return plain(nil, "%v", err)
	case r.code == "NoSuchBucket":
		return plain(fault.ErrNotFound, "the bucket %q does not exist", s.bucket)
	case r.status == http.StatusNotFound && r.code != "NoSuchUpload":
		return plain(fs.ErrNotExist, "no such object")
	case r.status <= http.StatusBadRequest && r.region != "" && r.region != s.client.region:
		return plain(fault.ErrOption, "the bucket is in the region %s, not %s: set AWS_REGION=%[1]s", r.region, s.client.region)
	case r.status == http.StatusMovedPermanently, r.code == "AuthorizationHeaderMalformed", r.code == "IllegalLocationConstraintException":
		return plain(fault.ErrOption, "the bucket is not in the region %s: set AWS_REGION (%s)", s.client.region, said)
	case r.status == http.StatusForbidden, r.status == http.StatusUnauthorized, r.code == "ExpiredToken":
		return plain(fs.ErrPermission, "access denied: check the credentials and what they may do (%s)", said)
	}
	return plain(nil, "the server answered %d (%s)", r.status, said)
}
