// Package cli is the command line: flags, files and messages around the public API.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/fault"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// app is one run of the program.
type app struct {
	resources resources
	// version is empty for the latest.
	version string
	// read is for the source that is searched, imported or described, and leftRead for the queries.
	read, leftRead readFlags
	console        console
	start          time.Time
	// running says that cobra accepted the command line, so that later errors are not about its form.
	running bool
}

// Main runs a command line and returns the exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // so that a closed pipe is an error, after which files are cleaned up
	context.AfterFunc(ctx, stop)   // a second Ctrl-C ends the process at once
	a := &app{start: time.Now()}
	root := a.command()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		a.console.fail("interrupted", "interrupted")
		return exitInterrupted
	case errors.Is(err, syscall.EPIPE):
		return exitFailure // whoever read the output has had enough
	case !a.running:
		a.console.fail("option", strings.Join(strings.Fields(err.Error()), " ")+" (see '"+command.CommandPath()+" --help')")
		return exitUsage
	}
	a.console.fail(kindOf(err), err.Error())
	if errors.Is(err, adjoin.ErrOption) {
		return exitUsage
	}
	return exitFailure
}

func (a *app) command() *cobra.Command {
	root := &cobra.Command{
		Use:   "adjoin",
		Short: "Nearest-neighbour search and joins over Parquet",
		Long: `Nearest-neighbour search and joins over Parquet.

A TABLE is a folder that 'adjoin import' made. A SOURCE is a TABLE, a file, a folder of files,
a glob, or - for standard input. Files may be Parquet, Arrow, CSV, TSV, JSON, JSON Lines, .npy, .npz,
GloVe, word2vec, fvecs, fbin or their kin, and may be compressed with gzip or zstd.`,
		Example:       "  adjoin join queries.parquet products.parquet -k 10 -o matches.parquet",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	flags := root.PersistentFlags()
	a.resources.register(flags)
	flags.BoolVarP(&a.console.quiet, "quiet", "q", false, "print no progress, notices or summary")
	flags.BoolVar(&a.console.events, "events", false, "write progress, notices, the result and the error as JSON Lines, for a parent process")
	readers := []*cobra.Command{a.joinCommand(), a.searchCommand(), a.infoCommand(), a.recallCommand()}
	for _, command := range readers {
		a.registerVersion(command)
	}
	root.AddCommand(append(readers, a.importCommand(), a.indexCommand(), a.exportCommand(), a.deleteCommand(), a.optimizeCommand(),
		a.historyCommand(), a.tagCommand(), a.restoreCommand(), a.vacuumCommand(), a.verifyCommand(), a.serveCommand())...)
	a.registerReadFlags(root)
	registerCompletions(root)
	return root
}

// run adapts a command's work to cobra, applying the flags that all commands share.
func (a *app) run(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.running = true
		if err := a.resources.apply(); err != nil {
			return err
		}
		ctx := command.Context()
		if a.console.events {
			var stop context.CancelFunc
			ctx, stop = a.console.supervise(ctx)
			defer stop()
		}
		return fault.Guard(func() error { return work(ctx, args) })
	}
}

func usage(format string, args ...any) error { return fault.New(adjoin.ErrOption, format, args...) }

func (a *app) options() []adjoin.Option {
	const mostThreads = 1024
	return append(a.console.options(), adjoin.WithThreads(min(a.resources.threads, mostThreads)))
}

func (a *app) registerVersion(command *cobra.Command) {
	command.Flags().Func("version", "the table's `version`, as a number or a tag (default: the latest)", func(text string) error {
		if a.version = text; text == "" {
			return errors.New("it is empty")
		}
		return nil
	})
}

// snapshot pins the rows that a SOURCE argument names.
func (a *app) snapshot(ctx context.Context, path string) (*adjoin.Snapshot, error) {
	if a.version != "" {
		if a.read.given() {
			return nil, usage("--version is for tables, and --with and the other flags for reading are for files")
		}
		table, err := adjoin.Open(ctx, path, a.options()...)
		if err != nil {
			return nil, err
		}
		return table.At(ctx, a.version)
	}
	table, err := adjoin.OpenSource(ctx, a.read.source(ctx, path), a.options()...)
	if err != nil {
		return nil, err
	}
	return table.Latest(ctx)
}
