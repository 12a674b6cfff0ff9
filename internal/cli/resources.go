package cli

import (
	"cmp"
	"errors"
	"runtime"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/adjoindb/adjoin"
)

// resources is the flags of every command that say what the process may use.
type resources struct {
	threads            int
	memory, cacheBytes int64
	cacheFolder        string
	reads              adjoin.ReadLimits
}

func (r *resources) register(flags *pflag.FlagSet) {
	flags.IntVar(&r.threads, "threads", 0, "cores to use (default: all)")
	flags.Func("memory", "memory budget, as a `size` such as 512MiB (default 4GiB)", setSize(&r.memory, 16<<20))
	flags.StringVar(&r.cacheFolder, "cache-dir", "", "keep what is read from S3 in this `folder`, for later runs too")
	flags.Func("cache-size", "the most that --cache-dir holds, as a `size` (default 10GiB)", setSize(&r.cacheBytes, 1<<20))
	flags.Func("max-read", "join neighbouring ranges into reads of up to this `size` (default 4MiB on S3)", setSize(&r.reads.Bytes, 1))
	flags.Func("max-gap", "join ranges that are up to this `size` apart (default 256KiB on S3)", setSize(&r.reads.Gap, 1))
	flags.IntVar(&r.reads.Requests, "max-requests", 0, "reads under way at once (default 128 on S3)")
}

func setSize(target *int64, least uint64) func(string) error {
	return func(text string) error {
		bytes, err := humanize.ParseBytes(text)
		if *target = int64(bytes); err != nil || bytes < least || bytes > 1<<60 {
			return errors.New("not a size of at least " + humanize.IBytes(least))
		}
		return nil
	}
}

func (r *resources) apply() error {
	const defaultCacheBytes = 10 << 30
	switch {
	case r.threads < 0:
		return usage("--threads cannot be negative")
	case r.cacheBytes > 0 && r.cacheFolder == "":
		return usage("--cache-size needs --cache-dir")
	case r.threads > 0:
		runtime.GOMAXPROCS(min(r.threads, runtime.NumCPU()))
	}
	if r.memory > 0 {
		adjoin.SetMemoryBudget(r.memory)
		debug.SetMemoryLimit(max(r.memory, 128<<20))
	}
	return cmp.Or(adjoin.SetReadLimits(r.reads), adjoin.SetDiskCache(r.cacheFolder, cmp.Or(r.cacheBytes, defaultCacheBytes)))
}
