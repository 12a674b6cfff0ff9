package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/store"
)

// searchFlags is what join and search share.
type searchFlags struct {
	flags     *pflag.FlagSet
	options   adjoin.JoinOptions
	refine    int
	output    output
	statsPath string
	stats     adjoin.Stats
}

func newSearchFlags(command *cobra.Command) *searchFlags {
	f := &searchFlags{flags: command.Flags()}
	flags, o := f.flags, &f.options
	flags.SortFlags = false
	flags.IntVarP(&o.K, "k", "k", 0, "rows to find for each query (default 10)")
	flags.StringVar(&o.On, "on", "", "vector `column` to search (default: the only one)")
	flags.StringVar(&o.LeftOn, "left-on", "", "vector `column` of the queries (default: the only one)")
	flags.StringVar((*string)(&o.Metric), "metric", "", "l2, cosine or dot (default: the index's, else l2)")
	flags.StringSliceVar(&o.Select, "select", nil, "`columns` to return (default: all but the vectors)")
	flags.Float64Var(&o.Recall, "recall", 0.95, "mean share of the true nearest rows to find")
	flags.BoolVar(&o.Exact, "exact", false, "scan every row, with no index")
	flags.IntVar(&o.NProbes, "nprobes", 0, "partitions to scan, in place of what --recall needs")
	flags.IntVar(&o.MaxNProbes, "max-nprobes", 0, "let each query go on up to this many partitions")
	flags.IntVar(&f.refine, "refine", 0, "score k×`N` candidates exactly; 0 returns estimates")
	f.output.register(flags)
	flags.StringVar(&f.statsPath, "stats", "", "write statistics as JSON to this `file`")
	return f
}

// resolve completes the options with what only the flags' presence tells.
func (f *searchFlags) resolve() error {
	for _, name := range []string{"k", "recall", "nprobes", "max-nprobes"} {
		if flag := f.flags.Lookup(name); flag.Changed && flag.Value.String() == "0" {
			return usage("%s must be above 0", name)
		}
	}
	if f.flags.Changed("refine") {
		f.options.Refine = &f.refine
	}
	f.options.Stats = &f.stats
	return nil
}

type batches = iter.Seq2[arrow.RecordBatch, error]

// answer opens the searched source, writes the rows that find yields, and reports.
func (a *app) answer(ctx context.Context, f *searchFlags, path string, find func(*adjoin.Snapshot) batches) error {
	if err := f.resolve(); err != nil {
		return err
	}
	out, err := f.output.open(ctx)
	if err != nil {
		return err
	}
	defer out.Abort()
	var statsFile store.Writer
	if f.statsPath != "" {
		if statsFile, _, err = create(ctx, f.statsPath); err != nil {
			return err
		}
		defer statsFile.Abort()
	}
	snap, err := a.snapshot(ctx, path)
	if err != nil {
		return err
	}
	opened := time.Since(a.start).Seconds()
	if err := a.drain(ctx, out, find(snap)); err != nil {
		return err
	}
	seconds, total := &f.stats.Seconds, time.Since(a.start).Seconds()
	seconds.Open, seconds.Write, seconds.Total = seconds.Open+opened, seconds.Write+total-opened-seconds.Total, total
	a.console.say("%s for %s in %s, by %s", counted(f.stats.Rows, "row", "rows"), counted(f.stats.Queries, "query", "queries"),
		a.elapsed(), describePlan(f.stats))
	if statsFile == nil {
		return nil
	}
	if err := writeJSON(statsFile, f.stats); err != nil {
		return err
	}
	return statsFile.Commit()
}

func describePlan(stats adjoin.Stats) string {
	if stats.Plan == "exact" {
		return fmt.Sprintf("an exact scan (%s)", stats.Settings.Metric)
	}
	index := "the index"
	if stats.Settings.TemporaryIndex {
		index = "a temporary index"
	}
	plan := fmt.Sprintf("%s (%s, %.1f probes a query, refine %d)", index, stats.Settings.Metric, stats.Probes, stats.Refine)
	if stats.UnindexedRows > 0 {
		plan += " and a scan of " + counted(stats.UnindexedRows, "newer row", "newer rows")
	}
	return plan
}

func (a *app) joinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "join LEFT RIGHT",
		Short: "Pair each row of LEFT with its nearest rows of RIGHT",
		Example: `  adjoin join queries.parquet products.parquet -k 10 -o matches.parquet
  adjoin join products products --exclude-self --metric cosine`,
		Args: cobra.ExactArgs(2),
	}
	f := newSearchFlags(command)
	f.flags.StringSliceVar(&f.options.LeftSelect, "left-select", nil, "`columns` of LEFT to return (default: all but the vectors)")
	how := f.flags.String("how", "inner", "inner, or left to keep the rows of LEFT that find nothing")
	f.flags.BoolVar(&f.options.ExcludeSelf, "exclude-self", false, "where LEFT is RIGHT, keep a row from finding itself")
	command.RunE = a.run(func(ctx context.Context, args []string) error {
		if f.options.KeepUnmatched = *how == "left"; *how != "left" && *how != "inner" {
			return usage("unknown --how %q: use inner or left", *how)
		}
		return a.answer(ctx, f, args[1], func(right *adjoin.Snapshot) batches {
			if sameFile(args[0], args[1]) {
				return right.Join(ctx, right, f.options)
			}
			return right.Join(ctx, source(ctx, args[0]), f.options)
		})
	})
	return command
}

func (a *app) searchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "search SOURCE",
		Short: "Find the nearest rows for a vector or a file of them",
		Example: `  adjoin search products --vector '[0.1, 0.7, -0.2]' -k 5
  adjoin search products --queries queries.parquet --select title -o hits.csv`,
		Args: cobra.ExactArgs(1),
	}
	literal := command.Flags().String("vector", "", "one query, as `[numbers]`")
	queries := command.Flags().String("queries", "", "a `SOURCE` of queries")
	f := newSearchFlags(command)
	command.MarkFlagsOneRequired("vector", "queries")
	command.MarkFlagsMutuallyExclusive("vector", "queries")
	command.RunE = a.run(func(ctx context.Context, args []string) error {
		if !f.flags.Changed("vector") {
			return a.answer(ctx, f, args[0], func(snap *adjoin.Snapshot) batches {
				return snap.SearchAll(ctx, source(ctx, *queries), f.options)
			})
		}
		vector, err := parseVector(*literal)
		if err != nil {
			return err
		}
		return a.answer(ctx, f, args[0], func(snap *adjoin.Snapshot) batches {
			return func(yield func(arrow.RecordBatch, error) bool) {
				result, err := snap.Search(ctx, [][]float32{vector}, f.options.SearchOptions)
				if err != nil {
					yield(nil, err)
					return
				}
				f.stats = result.Stats
				yield(result.Rows, nil)
			}
		})
	})
	return command
}

// parseVector reads numbers that commas, or else spaces, separate, with or without brackets.
func parseVector(text string) ([]float32, error) {
	inner := strings.TrimSpace(text)
	if strings.HasPrefix(inner, "[") && strings.HasSuffix(inner, "]") {
		inner = inner[1 : len(inner)-1]
	}
	words := strings.Split(inner, ",")
	if len(words) == 1 && strings.TrimSpace(inner) != "" {
		words = strings.Fields(inner)
	}
	vector := make([]float32, len(words))
	for i, word := range words {
		value, err := strconv.ParseFloat(strings.TrimSpace(word), 32)
		if err != nil {
			return nil, usage("--vector: value %d, %.40q, is not a float32 number", i+1, strings.TrimSpace(word))
		}
		vector[i] = float32(value)
	}
	return vector, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(first, second)
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
