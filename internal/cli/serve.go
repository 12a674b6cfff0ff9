package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/server"
	"github.com/adjoindb/adjoin/internal/work"
)

type serveFlags struct {
	flags                                *pflag.FlagSet
	listen, tokenFile, certFile, keyFile string
	worker, prewarm                      bool
	refresh, grace                       time.Duration
	level                                slog.Level
	// limits has 0 for each limit that no flag sets.
	limits server.Limits
}

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve NAME=TABLE...",
		Short: "Answer searches, joins and scans over HTTP",
		Example: `  adjoin serve products=s3://shop/products --prewarm
  curl localhost:7171/v1/tables/products/search -d '{"vector": [0.1, 0.7, -0.2], "k": 5}'`,
	}
	f := &serveFlags{flags: command.Flags()}
	flags := f.flags
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7171", "`address` to listen on; any but loopback needs --token-file")
	flags.StringVar(&f.tokenFile, "token-file", "", "require the bearer token in this `file`")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificates in this PEM `file`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the private key of --tls-cert, as a PEM `file`")
	flags.BoolVar(&f.prewarm, "prewarm", false, "load each version's partitions before serving it")
	flags.DurationVar(&f.refresh, "refresh", time.Second, "how often to look for new versions; 0 looks for every request")
	flags.Func("max-body", "largest JSON body, as a `size` (default 16MiB)", setSize(&f.limits.Body, 1))
	flags.Func("max-join-body", "largest Arrow body, as a `size` (default 4GiB)", setSize(&f.limits.JoinBody, 1))
	flags.Func("max-filter", "longest predicate with its parameters, as a `size` (default 1MiB)", setSize(&f.limits.Filter, 1))
	flags.Int64Var(&f.limits.Queries, "max-queries", 0, "most vectors in a search (default 1024)")
	flags.Int64Var(&f.limits.Rows, "max-rows", 0, "most rows in a search's answer (default 100000)")
	flags.Int64Var(&f.limits.Queue, "max-queue", 0, "most requests in flight (default 1024)")
	flags.Int64Var(&f.limits.Streams, "max-streams", 0, "most joins and scans in flight (default 4)")
	flags.DurationVar(&f.limits.ClientTimeout, "client-timeout", 0, "how long a client may stall (default 30s)")
	flags.DurationVar(&f.grace, "grace", 30*time.Second, "how long requests in flight may take to finish on a stop")
	flags.TextVar(&f.level, "log-level", slog.LevelInfo, "`level`: debug (every request), info, warn or error")
	flags.BoolVar(&f.worker, "worker", false, "serve a parent process, which names tables on standard input")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	for _, name := range []string{"listen", "token-file", "tls-cert", "grace"} {
		command.MarkFlagsMutuallyExclusive("worker", name)
	}
	command.RunE = a.run(func(ctx context.Context, args []string) error {
		config, err := a.serverConfig(f)
		if err != nil {
			return err
		}
		defer runtime.KeepAlive(paceCollector())
		switch {
		case f.worker != (len(args) == 0):
			return usage("give either NAME=TABLE or --worker")
		case f.worker:
			signal.Ignore(os.Interrupt) // Ctrl-C reaches the whole process group, and is the parent's to handle
			return server.Work(ctx, config, os.Stdin, os.Stdout)
		}
		return f.serve(ctx, config, args)
	})
	return command
}

// paceCollector keeps the heap within the budget, and returns ballast. With its indexes mapped, a server's live
// heap is a few megabytes, and would be collected every few hundred requests. Ballast is never touched, so it
// takes no real memory.
func paceCollector() []byte {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(work.Memory(), 128<<20))
	}
	return make([]byte, min(work.Memory()/16, 32<<20))
}

func (a *app) serverConfig(f *serveFlags) (server.Config, error) {
	for _, name := range []string{"max-queries", "max-rows", "max-queue", "max-streams", "client-timeout"} {
		if flag := f.flags.Lookup(name); flag.Changed && strings.ContainsAny(flag.Value.String()[:1], "-0") {
			return server.Config{}, usage("--%s must be above 0", name)
		}
	}
	if f.refresh < 0 || f.grace < 0 {
		return server.Config{}, usage("--refresh and --grace cannot be negative")
	}
	l, given := server.DefaultLimits(work.Memory()), f.limits
	if f.worker {
		if l = server.WorkerLimits(); !f.flags.Changed("refresh") {
			f.refresh = 0
		}
	}
	l.Body, l.JoinBody, l.Filter = cmp.Or(given.Body, l.Body), cmp.Or(given.JoinBody, l.JoinBody), cmp.Or(given.Filter, l.Filter)
	l.Queries, l.Rows = cmp.Or(given.Queries, l.Queries), cmp.Or(given.Rows, l.Rows)
	l.Queue, l.Streams = min(cmp.Or(given.Queue, l.Queue), 1<<24), cmp.Or(given.Streams, l.Streams)
	l.ClientTimeout = cmp.Or(given.ClientTimeout, l.ClientTimeout)
	if !f.flags.Changed("log-level") && a.console.quiet {
		f.level = slog.LevelError
	} else if !f.flags.Changed("log-level") && f.worker {
		f.level = slog.LevelWarn
	}
	return server.Config{Limits: l, Refresh: f.refresh, Prewarm: f.prewarm,
		Options: []adjoin.Option{adjoin.WithThreads(min(a.resources.threads, runtime.NumCPU()))},
		Log:     slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: f.level}))}, nil
}

// secure adds the token and the certificate, and refuses to face a network without a token.
func (f *serveFlags) secure(config *server.Config) error {
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return usage("--listen %q is not HOST:PORT", f.listen)
	}
	if f.flags.Changed("token-file") {
		data, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
		config.Token = strings.TrimSpace(string(data))
		if config.Token == "" || strings.ContainsFunc(config.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return usage("%s must hold one word of printable ASCII", f.tokenFile)
		}
	} else if !server.IsLoopback(host) {
		return usage("listening on %s needs --token-file, since other machines can reach it", f.listen)
	}
	if f.flags.Changed("tls-cert") {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	return nil
}

func (f *serveFlags) serve(ctx context.Context, config server.Config, tables []string) error {
	if err := f.secure(&config); err != nil {
		return err
	}
	s, named := server.New(config), map[string]bool{}
	for _, argument := range tables {
		name, path, ok := strings.Cut(argument, "=")
		if !ok || named[name] {
			return usage("%q is not NAME=TABLE with a new name", argument)
		}
		named[name] = true
		if _, err := s.Add(ctx, name, path); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return err
	}
	config.Log.Info("listening", "address", listener.Addr().String(), "tls", config.TLS != nil)
	return s.Serve(ctx, listener, f.grace)
}
