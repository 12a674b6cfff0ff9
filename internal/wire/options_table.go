package wire

import (
	"time"

	"github.com/adjoindb/adjoin"
)

var (
	mode      = oneOf(adjoin.Create, adjoin.Append, adjoin.Upsert, adjoin.Overwrite)
	indexKind = oneOf("rq", "flat", "sq", "pq", "hnsw", "graph")
)

// tableOptions has the options for importing, indexing, exporting and keeping tables.
var tableOptions = []Option{
	{
		Name: "mode", In: Import, Default: "create",
		Value: mode.at(func(r *Request) *adjoin.Mode { return &r.Import.Mode }),
		Help:  "create, append, upsert or overwrite",
		Doc:   "What it [does to the table](tables.md). Default: `create`.",
	},
	{
		Name: "key", In: Import,
		Value: names.at(func(r *Request) *[]string { return &r.Import.Key }),
		Help:  "`columns` that identify a row in an upsert",
	},
	{
		Name: "in_place", In: Import,
		Value: boolean.at(func(r *Request) *bool { return &r.Import.InPlace }),
		Help:  "refer to the Parquet files where they are, instead of copying them",
		Doc:   "Records Parquet files by absolute path instead of copying them. They must then not change.",
	},

	{
		Name: "on", In: Index,
		Value: text.at(func(r *Request) *string { return &r.Index.On }),
		Help:  "vector `column` (default: the only one)",
	},
	{
		Name: "metric", In: Index, Default: "l2",
		Value: metric.at(func(r *Request) *adjoin.Metric { return &r.Index.Metric }),
		Help:  "l2, cosine or dot",
		Doc:   "Default: `l2`.",
	},
	{
		Name: "kind", In: Index, Default: "rq",
		Value: indexKind.at(func(r *Request) *string { return &r.Index.Kind }),
		Help:  "rq, flat, sq, pq, hnsw or graph",
		Doc:   "The [kind of index](indexes.md). Default: `rq`.",
	},
	{
		Name: "bits", In: Index,
		Value: integer.at(func(r *Request) *int { return &r.Index.Bits }),
		Help:  "bits of a code: 1 to 8 for rq, 4 or 8 for pq (default: the least)",
	},
	{
		Name: "partitions", In: Index,
		Value: integer.at(func(r *Request) *int { return &r.Index.Partitions }),
		Help:  "partitions (default: by the row count)",
	},
	{
		Name: "lean", In: Index,
		Value: boolean.at(func(r *Request) *bool { return &r.Index.Lean }),
		Help:  "keep no copy of the vectors, and refine from the table's files",
	},
	{
		Name: "queries", In: Index,
		Value: sampleQueries.at(func(r *Request) *string { return &r.Queries }),
		Help:  "calibrate on this `SOURCE` of queries too",
		Doc:   "A sample of [queries to calibrate on](indexes.md#queries-unlike-the-rows).",
	},
	{
		Name: "left_on", In: Index,
		Value: text.at(func(r *Request) *string { return &r.Index.LeftOn }),
		Help:  "vector `column` of the queries (default: the only one)",
	},

	{
		Name: "select", In: Export | ScanRoute,
		Value: names.at(func(r *Request) *[]string { return &r.Select }),
		Help:  "`columns` to write, _rowid included (default: all)",
		Doc:   "Columns to return, which may include `_rowid`. Default: all, the vectors too.",
	},
	{
		Name: "part", In: ScanRoute,
		Value: integer.at(func(r *Request) *int { return &r.export.Part }),
		Doc:   "Which of {parts} to return, from 0.",
	},
	{
		Name: "parts", In: ScanRoute,
		Value: count.at(func(r *Request) *int { return &r.export.Parts }),
		Doc:   "Divides the rows by id into so many parts. Pin {version} so that they fit together.",
	},

	{
		Name: "version", In: nearest | Recall | Info | Export | ScanRoute | Tag | Restore,
		Value: version.at(func(r *Request) *string { return &r.Version }),
		Help:  "the table's `version`, as a number or a tag (default: the latest)",
		Doc:   "The table's version. Default: the latest.",
	},
	{
		Name: "delete", In: Tag,
		Value: boolean.at(func(r *Request) *bool { return &r.DeleteTag }),
		Help:  "remove the tag",
	},
	{
		Name: "older_than", In: Vacuum,
		Value: age.at(func(r *Request) **time.Duration { return &r.Vacuum.OlderThan }),
		Help:  "keep what was superseded within this `age`, such as 12h or 30d (default 7d)",
	},
	{
		Name: "dry_run", In: Vacuum,
		Value: boolean.at(func(r *Request) *bool { return &r.Vacuum.DryRun }),
		Help:  "only list the files",
	},
	{
		Name: "json", In: Recall | Info | History,
		Value: boolean.at(func(r *Request) *bool { return &r.JSON }),
		Help:  "print JSON",
	},
}
