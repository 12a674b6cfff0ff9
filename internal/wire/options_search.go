package wire

import "github.com/adjoindb/adjoin"

// Uses that many options share.
const (
	searches = Search | SearchRoute
	joins    = Join | JoinRoute
	nearest  = searches | joins
	// filtered is all that takes a predicate.
	filtered = nearest | Recall | Export | Delete | ScanRoute
)

var metric = oneOf(adjoin.L2, adjoin.Cosine, adjoin.Dot).inPython("Metric")

// searchOptions has the options of a search, most of which a join takes too.
var searchOptions = []Option{
	{
		Name: "vector", In: searches, NotInPython: true,
		Value: vector.at(func(r *Request) *[][]float32 { return &r.Vectors }),
		Help:  "one query, as `[numbers]`",
		Doc:   "One query.",
	},
	{
		Name: "vectors", In: SearchRoute,
		Value: vectors.at(func(r *Request) *[][]float32 { return &r.Vectors }),
		Doc:   "Several queries, in place of {vector}. `null` among them finds nothing.",
	},
	{
		Name: "queries", In: Search, NotInPython: true,
		Value: text.at(func(r *Request) *string { return &r.Queries }),
		Help:  "a `SOURCE` of queries",
	},
	{
		Name: "queries", In: Recall,
		Value: text.at(func(r *Request) *string { return &r.Queries }),
		Help:  "a `SOURCE` of queries (default: the table's own rows)",
	},
	{
		Name: "like", In: Search,
		Value: predicate.at(func(r *Request) *string { return &r.Like }),
		Help:  "use the rows that pass this `predicate` as the queries",
	},
	{
		Name: "k", Short: "k", In: nearest | Recall,
		Value: count.at(func(r *Request) *int { return &r.K }),
		Help:  "rows to find for each query (default 10)",
	},
	{
		Name: "on", In: nearest | Recall,
		Value: text.at(func(r *Request) *string { return &r.On }),
		Help:  "vector `column` to search (default: the only one)",
	},
	{
		Name: "left_on", In: joins | Search | Recall,
		Value: text.at(func(r *Request) *string { return &r.LeftOn }),
		Help:  "vector `column` of the queries (default: the only one)",
	},
	{
		Name: "metric", In: nearest | Recall,
		Value: metric.at(func(r *Request) *adjoin.Metric { return &r.Metric }),
		Help:  "l2, cosine or dot (default: the index's, else l2)",
		Doc: "Default: the index's, else `l2`. Required where the column has several indexes, or with a distance " +
			"bound and none. A metric that no index serves runs exactly, with a notice.",
	},
	{
		Name: "select", In: nearest,
		Value: names.at(func(r *Request) *[]string { return &r.Select }),
		Help:  "`columns` to return (default: all but the vectors)",
		Doc:   "Columns to return, perhaps none. Default: all but the vectors. A join may name `_query` and `_rowid`.",
	},
	{
		Name: "where", In: filtered,
		Value: filter.at(func(r *Request) *string { return &r.Where }),
		Help:  "SQL `predicate` that the rows pass, or @FILE",
		Doc:   "Only the rows that pass an [SQL predicate](predicates.md).",
	},
	{
		Name: "params", Flag: "param", In: filtered,
		Value: params.at(func(r *Request) *adjoin.Params { return &r.Params }),
		Help:  "bind $NAME in a predicate, as `NAME=VALUE`",
		Doc:   "Binds each `$NAME` of a predicate.",
	},
	{
		Name: "filter_mode", In: nearest | Recall, Default: "pre",
		Value: either("pre", "post").at(func(r *Request) *bool { return &r.PostFilter }),
		Help:  "pre, or post to filter the k nearest and perhaps return fewer",
		Doc:   "`post` applies {where} to the k nearest instead, and may return fewer.",
	},
	{
		Name: "allow_rows", In: nearest | Recall | ScanRoute,
		Value: rowSet.at(func(r *Request) **adjoin.RowSet { return &r.AllowRows }),
		Help:  "find only the row ids in this `file`: Roaring, or one a line",
		Doc:   "The only rows to find.",
	},
	{
		Name: "block_rows", In: nearest | Recall | ScanRoute,
		Value: rowSet.at(func(r *Request) **adjoin.RowSet { return &r.BlockRows }),
		Help:  "never find the row ids in this `file`",
		Doc:   "Rows never to find.",
	},
	{
		Name: "max_distance", In: nearest | Recall,
		Value: optionalFloat32.at(func(r *Request) **float32 { return &r.MaxDistance }),
		Help:  "greatest `distance`, inclusive; without -k, find every row in range",
		Doc:   "An inclusive bound. Without {k}, finds every row in range.",
	},
	{
		Name: "min_distance", In: nearest | Recall,
		Value: optionalFloat32.at(func(r *Request) **float32 { return &r.MinDistance }),
		Help:  "least `distance`, inclusive",
		Doc:   "An inclusive bound. The search runs exactly.",
	},
	{
		Name: "min_similarity", In: nearest | Recall,
		Value: optionalFloat64.at(func(r *Request) **float64 { return &r.MinSimilarity }),
		Help:  "cosine with --max-distance 1 − `S`",
		Doc:   "Cosine, with a {max_distance} of 1 minus this.",
	},
	{
		Name: "recall", In: nearest,
		Value: share.at(func(r *Request) *float64 { return &r.Recall }),
		Help:  "mean share of the true nearest rows to find (default 0.95)",
		Doc: "The mean share of the true k nearest to find. Default 0.95. Where the index is not known to reach it, " +
			"the search is exact.",
	},
	{
		Name: "exact", In: nearest,
		Value: boolean.at(func(r *Request) *bool { return &r.Exact }),
		Help:  "scan every row, with no index",
	},
	{
		Name: "nprobes", In: nearest,
		Value: count.at(func(r *Request) *int { return &r.NProbes }),
		Help:  "partitions to scan, in place of what --recall needs",
		Doc:   "Scans so many partitions (more if they hold fewer than k rows), in place of what {recall} needs.",
	},
	{
		Name: "max_nprobes", In: nearest,
		Value: count.at(func(r *Request) *int { return &r.MaxNProbes }),
		Help:  "let each query go on up to this many partitions",
		Doc:   "Lets each query go on up to so many partitions, while further ones look promising.",
	},
	{
		Name: "refine", In: nearest,
		Value: optionalInteger.at(func(r *Request) **int { return &r.Refine }),
		Help:  "score k×`N` candidates exactly; 0 returns estimates",
		Doc:   "Scores so many times k candidates exactly. 0 returns estimates.",
	},
	{
		Name: "int64", In: SearchRoute,
		Value: either("number", "string").at(func(r *Request) *bool { return &r.QuoteWide }),
		Doc:   "How 64-bit integers and decimals are written in JSON.",
	},
	{
		Name: "output", Short: "o", In: Join | Search | Export, NotInPython: true,
		Value: text.at(func(r *Request) *string { return &r.Output.Path }),
		Help:  "write to this `file` or s3:// URI, which appears only when complete",
	},
	{
		Name: "format", In: Join | Search | Export, NotInPython: true,
		Value: oneOf("table", "csv", "jsonl", "parquet", "arrow").at(func(r *Request) *string { return &r.Output.Format }),
		Help:  "table, csv, jsonl, parquet or arrow (default: by extension; else table on a terminal, jsonl in a pipe)",
		Doc:   "Default: by extension; else a table on a terminal and JSON Lines in a pipe.",
	},
	{
		Name: "raw_text", In: Join | Search | Export, NotInPython: true,
		Value: boolean.at(func(r *Request) *bool { return &r.Output.RawText }),
		Help:  "in CSV, put no apostrophe before text that a spreadsheet would run as a formula",
	},
	{
		Name: "stats", In: Join | Search, NotInPython: true,
		Value: text.at(func(r *Request) *string { return &r.StatsPath }),
		Help:  "write statistics as JSON to this `file`",
	},
	{
		Name: "explain", In: Join | Search, NotInPython: true,
		Value: boolean.at(func(r *Request) *bool { return &r.Explain }),
		Help:  "describe the plan instead of running it",
	},
	{
		Name: "prewarm", In: Join | Search,
		Value: boolean.at(func(r *Request) *bool { return &r.Prewarm }),
		Help:  "first load all partitions, in a few large reads",
		Doc:   "First load all partitions, in a few large reads. A graph index on S3 walks only then.",
	},
}
