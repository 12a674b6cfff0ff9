package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/store"
)

func (a *app) recallCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "recall TABLE",
		Short:   "Measure an index's recall against its speed",
		Example: "  adjoin recall products --queries queries.parquet -k 10",
		Args:    cobra.ExactArgs(1),
	}
	var options adjoin.JoinOptions
	var filter filterFlags
	flags := command.Flags()
	path := flags.String("queries", "", "a `SOURCE` of queries (default: the table's own rows)")
	registerVectorFlags(flags, &options)
	filter.register(flags, &options.SearchOptions)
	asJSON := flags.Bool("json", false, "print JSON")
	command.RunE = a.run(func(ctx context.Context, args []string) error {
		if flags.Changed("k") && options.K == 0 {
			return usage("k must be above 0")
		}
		if err := filter.resolve(ctx, flags, &options.SearchOptions); err != nil {
			return err
		}
		snap, err := a.snapshot(ctx, args[0])
		if err != nil {
			return err
		}
		var queries adjoin.Source
		if flags.Changed("queries") {
			queries = a.leftRead.source(ctx, *path)
		}
		points, err := snap.RecallCurve(ctx, queries, options)
		if a.console.pause(); err != nil {
			return err
		}
		if *asJSON {
			return writeJSON(os.Stdout, points)
		}
		_, err = fmt.Print(plotRecall(points))
		return err
	})
	return command
}

// plotRecall is a table with a bar for each speed.
func plotRecall(points []adjoin.RecallPoint) string {
	const barCells = 20
	fastest := 0.0
	for _, p := range points {
		fastest = max(fastest, p.QueriesPerSecond)
	}
	var text strings.Builder
	const line = "%6s  %6s  %14s  %7s  %6s  %9s  %s\n"
	fmt.Fprintf(&text, line, "target", "recall", "95% interval", "nprobes", "refine", "queries/s", "speed")
	for _, p := range points {
		target, interval := fmt.Sprint(p.Target), fmt.Sprintf("%.3f to %.3f", p.Low, p.High)
		probes, refine := fmt.Sprintf("%.1f", p.NProbes), fmt.Sprint(p.Settings.Refine)
		if p.Settings.Plan == "exact" {
			target, interval, probes, refine = "exact", "", "", ""
		}
		eighths := max(1, int(math.Round(8*barCells*p.QueriesPerSecond/fastest)))
		bar := strings.Repeat("█", eighths/8) + strings.TrimSpace(string([]rune(" ▏▎▍▌▋▊▉")[eighths%8]))
		fmt.Fprintf(&text, line, target, fmt.Sprintf("%.3f", p.Recall), interval, probes, refine, humanize.Comma(int64(p.QueriesPerSecond)), bar)
	}
	return text.String()
}

// readSettings reads the settings of a statistics file.
func readSettings(ctx context.Context, path string) (*adjoin.Settings, error) {
	data, err := store.Anywhere.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	var stats struct{ Settings *adjoin.Settings }
	if json.Unmarshal(data, &stats) != nil || stats.Settings == nil {
		return nil, usage("%s is not a file that --stats wrote", path)
	}
	return stats.Settings, nil
}
