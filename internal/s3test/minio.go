package s3test

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// StartFaulty runs the MinIO server that ADJOIN_TEST_MINIO names, behind a proxy that injects faults in an order
// that the seed fixes. Without the variable it skips the test.
func StartFaulty(t testing.TB, seed uint64) *Server {
	binary := os.Getenv("ADJOIN_TEST_MINIO")
	if binary == "" {
		t.Skip("set ADJOIN_TEST_MINIO to a minio binary to test against a real server, as `make test-s3` does")
	}
	address, home := freeAddress(t), t.TempDir()
	var output bytes.Buffer
	server := exec.Command(binary, "server", "--quiet", "--address", address, t.TempDir())
	server.Env = []string{"HOME=" + home, "MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off"}
	server.Stdout, server.Stderr = &output, &output
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	t.Cleanup(stop)

	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	s := serve(t, proxy)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, err := s.client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &s.Bucket})
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			stop()
			t.Fatalf("minio did not start: %v\n%s", err, &output)
		}
	}
	s.Reset()
	s.injectFaults(seed)
	return s
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func (s *Server) client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
}
