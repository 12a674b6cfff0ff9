package predicate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
)

func matches(p *Predicate, batch arrow.RecordBatch) ([]int, error) {
	var arrays []arrow.Array
	for _, name := range p.Columns() {
		arrays = append(arrays, batch.Column(batch.Schema().FieldIndices(name)[0]))
	}
	bits, err := p.Eval(context.Background(), arrays, nil, int(batch.NumRows()))
	var ranks []*Ranks
	for _, a := range arrays {
		ranks = append(ranks, Rank(a))
	}
	if ranked, rankedErr := p.Eval(context.Background(), arrays, ranks, int(batch.NumRows())); !slices.Equal(ranked, bits) || (err == nil) != (rankedErr == nil) {
		panic("ranks change the outcome of " + p.text)
	}
	return slices.Collect(bitmap(bits).rows()), err
}

func run(text string, batch arrow.RecordBatch) ([]int, error) {
	p, err := Compile(text, parameters, batch.Schema())
	if err != nil {
		return nil, err
	}
	return matches(p, batch)
}

var parameters = map[string]any{
	"two": Text("2"), "yes": Text("true"), "when": Text("1969-12-31"), "sql": Text("a' OR '1' = '1"), "array": Text("[1, 3]"),
	"nothing": nil, "tenth": 0.1, "nan": math.NaN(), "top": uint64(math.MaxUint64), "number": json.Number("9007199254740993"),
	"ids": []int{1, 2}, "mixed": []any{1, nil}, "none": []string{}, "nested": [][]int{{1}}, "map": map[string]int{},
	"epoch": time.Unix(0, 0).In(time.FixedZone("", 3600)),
}

// example has three rows.
func example(t testing.TB) arrow.RecordBatch {
	text := arrow.BinaryTypes.String
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range []struct {
		name   string
		stored arrow.DataType
		values string
	}{
		{"flag", arrow.FixedWidthTypes.Boolean, `[true, false, null]`},
		{"x", arrow.PrimitiveTypes.Int16, `[1, 2, null]`},
		{"Tag", text, `["a", "50%", "it's"]`},
		{"two words", arrow.PrimitiveTypes.Uint32, `[0, 1, 2]`},
		{"big", arrow.PrimitiveTypes.Int64, `["9007199254740992", "9007199254740993", "-1"]`},
		{"hash", arrow.PrimitiveTypes.Uint64, `["18446744073709551615", "0", null]`},
		{"half", arrow.FixedWidthTypes.Float16, `[0.0999755859375, 1, null]`},
		{"single", arrow.PrimitiveTypes.Float32, `[0.1, "NaN", "Inf"]`},
		{"price", &arrow.Decimal256Type{Precision: 50, Scale: 2}, `["0.10", "-1.25", "100000000000000000000000"]`},
		{"date", arrow.FixedWidthTypes.Date32, `["1969-12-31", "1970-01-01", null]`},
		{"tags", arrow.LargeListOf(text), `[["a", null], [], null]`},
		{"pair", arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int8), `[[1, 2], [3, 4], null]`},
		{"a", arrow.StructOf(arrow.Field{Name: "b", Nullable: true, Type: arrow.StructOf(
			arrow.Field{Name: "c", Nullable: true, Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}},
		)}), `[{"b": {"c": "z"}}, {"b": null}, null]`},
		{"void", arrow.Null, `[null, null, null]`},
		{"blob", arrow.BinaryTypes.Binary, `["", null, ""]`},
	} {
		a, _, err := array.FromJSON(columns.Allocator, c.stored, strings.NewReader(c.values))
		if err != nil {
			t.Fatal(c.name, err)
		}
		fields, arrays = append(fields, arrow.Field{Name: c.name, Type: c.stored, Nullable: true}), append(arrays, a)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, 3)
}

func TestMeanings(t *testing.T) {
	batch := example(t)
	for text, want := range map[string][]int{
		"NOT flag": {1}, "x NOT IN (1, NULL)": {}, "flag IS NOT TRUE": {1, 2}, "TRUE": {0, 1, 2}, "NULL": {}, "x IN ()": {},
		`"Tag" = 'a'`: {0}, "tag = 'a'": {0}, "`two words` == 2": {2}, "tag = 'it''s'": {2}, `tag LIKE '%\%' ESCAPE '\'`: {1},
		"tag NOT ILIKE 'A' -- comment": {1, 2}, "'500' LIKE tag": {1}, "upper('ß') = 'ẞ'": {0, 1, 2},
		"big > 9007199254740992": {1}, "big > 9007199254740992.5": {1}, "big = $number": {1}, "big < 1e300": {0, 1, 2},
		"hash > -1": {0, 1}, "hash = $top": {0}, "hash + 1 > hash": {0, 1}, "hash > big": {0},
		"half = 0.1": {0}, "-half = -0.1": {0}, "single = 0.1": {0}, "single = $tenth": {0}, "single > 1e300": {1, 2}, "single = $nan": {1},
		"single IN (0.1, 'nan', 2, 3, 4, 5, 6, 7)": {0, 1}, "price = $tenth": {0}, "price * 4 = -5": {1}, "price > 1e22": {2},
		"1 + 2 * x = 5": {1}, "x - 1 - 1 = 0": {1}, "x / 2 = 0.5": {0}, "-7 % 3 = -x": {0}, "x = 1 OR x = 2 AND FALSE": {0},
		`"two words" <> 0 AND 5 % "two words" = 1`: {2}, "x NOT BETWEEN 2 AND 3": {0}, "x IS NOT DISTINCT FROM NULL": {2},
		"x<>1 AND x<>3 AND x<>4 AND x<>5 AND x<>6 AND x<>7 AND x<>8 AND x<>9": {1},
		"date < DATE '1970-01-01'": {0}, "date = $when": {0}, "date = $epoch": {1}, "date + 1 = '1970-01-01'": {0},
		"date - DATE '1970-01-01' = -1": {0}, "date < '1970-01-01 00:00:01 UTC'": {0, 1},
		"'a' IN tags": {0}, "'b' NOT IN tags": {0, 1}, "array_has(tags, tag)": {0}, "x + 1 IN pair": {0, 1},
		"a.b.c = 'z'": {0}, "A.B.C IS NULL": {1, 2}, "a IS NULL": {2}, "void IS NULL": {0, 1, 2}, "void = 1": {}, "blob IS NULL": {1},
		"x = $two": {1}, "x * $two = 2": {0}, "flag = $yes": {0}, "$yes": {0, 1, 2}, "tag = $sql": {}, "x = $nothing": {},
		"x IN $ids": {0, 1}, "x IN ($ids)": {0, 1}, "x IN $array": {0}, "x NOT IN $mixed": {}, "tag NOT IN $none": {0, 1, 2},
		"NOT list_contains($mixed, x)": {1}, "NOT list_contains($none, x)": {0, 1, 2},
		strings.Repeat("(", MaxDepth) + "flag" + strings.Repeat(")", MaxDepth):             {0},
		strings.Repeat("(", 200) + "flag" + strings.Repeat(" BETWEEN TRUE AND TRUE)", 200): {0},
	} {
		if got, err := run(text, batch); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	batch := example(t)
	for text, want := range map[string]string{
		" ":                  "the filter is empty",
		`"nope" = 'a'`:       `no column "nope"; the columns are flag, x, Tag`,
		"x = 1 AND\n  flg":   "line 2, column 3, at `flg`: no column \"flg\" (did you mean \"flag\"?)",
		"tag = 'a":           "column 7, at `'a`: this quote is never closed",
		"x >":                "column 4, after `x >`: expected a column or a value",
		"(flag":              "expected )",
		"flag)":              "closes nothing",
		"x + 1":              "expected a condition",
		"1 < x < 3":          "cannot be chained",
		"flag && flag":       "use AND",
		"tag = 5":            "cannot compare a string with a number",
		"x IN (1, 'b')":      "column 10, at `'b')`: 'b' is not a number",
		"x = $sql":           "$sql is 'a' OR '1' = '1', which is not a number",
		"x IN $two":          "which is not a list",
		"x = $missing":       "$missing has no value",
		"x = $ids":           "cannot compare a number with a list",
		"x IN $nested":       "flat list",
		"x = $map":           "flat list",
		"date > '2023-2-30'": "is not a date",
		"a.d = 1":            `struct "a" has no column "d"`,
		"x.y":                "has no fields",
		"blob = 'a'":         "binary",
		"abs(x) = 1":         `no function "abs"`,
		"x LIKE 'a'":         "expected a string",
		"x = 1e999":          "out of range",

		"tag LIKE 'a#' ESCAPE '#'":                  "ends with its escape",
		strings.Repeat("(", 1e5):                    "more than 256 levels",
		strings.Repeat("NOT ", 1e5) + "flag":        "more than 256 levels",
		strings.Repeat("- ", 1e5) + "x":             "more than 256 levels",
		"flag" + strings.Repeat(" IS NULL", 100000): "more than 256 levels",
	} {
		if _, err := Compile(text, parameters, batch.Schema()); !errors.Is(err, fault.ErrOption) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v; want %s", text, err, want)
		}
	}
	for text, want := range map[string]string{`5 % "two words" = 1`: "division by zero", "big * big * big * big * big > 0": "overflow"} {
		if _, err := run(text, batch); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", text, err, want)
		}
	}
}

func sequence(stored arrow.DataType, first, rows int) arrow.RecordBatch {
	b := array.NewBuilder(columns.Allocator, stored)
	for i := first; i < first+rows; i++ {
		if stamps, ok := b.(*array.TimestampBuilder); ok {
			stamps.Append(arrow.Timestamp(i))
		} else if err := b.AppendValueFromString(fmt.Sprint(i)); err != nil {
			panic(err)
		}
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: stored}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{b.NewArray()}, int64(rows))
}

func TestTimestampsIgnoreZonesInEveryUnit(t *testing.T) {
	defer func(host *time.Location) { time.Local = host }(time.Local)
	time.Local = time.FixedZone("far", -11*3600)
	for _, unit := range arrow.TimeUnitValues {
		for _, zone := range []string{"", "UTC", "+09:00"} {
			batch := sequence(&arrow.TimestampType{Unit: unit, TimeZone: zone}, -int(time.Second/unit.Multiplier())-1, 3)
			for _, bound := range []string{"'1969-12-31 23:59:59'", "TIMESTAMP '1970-01-01T05:29:59+05:30'"} {
				if got, err := run("x >= "+bound, batch); err != nil || !slices.Equal(got, []int{1, 2}) {
					t.Errorf("%s, %q, %s: got %v, %v", unit, zone, bound, got, err)
				}
			}
		}
	}
}

// Quadratic work on any of these would take minutes.
func TestLongFiltersTakeLinearTime(t *testing.T) {
	repeat := func(count int, format, separator string) string {
		terms := make([]string, count)
		for i := range terms {
			terms[i] = fmt.Sprintf(format, 2*i)
		}
		return strings.Join(terms, separator)
	}
	for _, c := range []struct {
		text       string
		rows, want int
	}{
		{repeat(10_000, "x = %d", " OR "), 100_000, 10_000},
		{"x IN (" + repeat(500_000, "%d", ", ") + ")", 100_000, 50_000},
		{repeat(10_000, "(x > 0 AND x + 1 = %d)", " OR "), 100, 50},
		{"x" + strings.Repeat(" + 1", 100_000) + " = 100001", 10, 1},
	} {
		start := time.Now()
		got, err := run(c.text, sequence(arrow.PrimitiveTypes.Int64, 0, c.rows))
		if t.Logf("%.30s: %v", c.text, time.Since(start)); err != nil || len(got) != c.want || time.Since(start) > 30*time.Second {
			t.Errorf("%.30s: got %d rows, %v; want %d", c.text, len(got), err, c.want)
		}
	}
}

func TestKeysDifferWithTextValuesAndTypes(t *testing.T) {
	schema, seen := example(t).Schema(), map[string]bool{}
	for _, text := range []string{"x IN ($v)", "x NOT IN ($v)"} {
		for _, value := range []any{nil, 1, 2, 1.0, "1", Text("1"), true, []int{1}, []int{1, 2}, []int{12}, []any{1, "2"}} {
			p, err := Compile(text, map[string]any{"v": value}, schema)
			again, _ := Compile(text, map[string]any{"v": value, "unused": 1}, schema)
			if err != nil || seen[p.Key()] || p.Key() != again.Key() {
				t.Fatalf("%s with %#v: %v", text, value, err)
			}
			seen[p.Key()] = true
		}
	}
}

func TestEvalIsSafeForConcurrentUse(t *testing.T) {
	batch := example(t)
	p, err := Compile("x + 1 BETWEEN 2 AND 3 AND (tag IN tags OR a.b.c LIKE 'z%' OR price IN $ids)", parameters, batch.Schema())
	if err != nil {
		t.Fatal(err)
	}
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if got, err := matches(p, batch); err != nil || !slices.Equal(got, []int{0}) {
				t.Error(got, err)
			}
		})
	}
	readers.Wait()
}

func BenchmarkAgainstConstant(b *testing.B) {
	const rows = 1 << 15
	for _, stored := range []arrow.DataType{
		arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float32,
		&arrow.Decimal128Type{Precision: 12, Scale: 2}, arrow.BinaryTypes.String,
	} {
		batch := sequence(stored, 0, rows)
		p, _ := Compile("x = '1000'", nil, batch.Schema())
		b.Run(stored.Name(), func(b *testing.B) {
			for b.Loop() {
				if _, err := p.Eval(context.Background(), batch.Columns(), nil, rows); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}

func TestCancellingStopsLongChains(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.PrimitiveTypes.Int64}}, nil)
	arrays := []arrow.Array{columns.Numbers(arrow.PrimitiveTypes.Int64, make([]int64, 100), nil)}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, text := range []string{"x" + strings.Repeat(" / 3 + 1", 2000) + " > 0", strings.Repeat("x % 2 = 7 OR ", 4000) + "x = 1"} {
		p, err := Compile(text, nil, schema)
		if err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(1, func() { _, err = p.Eval(ctx, arrays, nil, 100) })
		if !errors.Is(err, context.Canceled) || allocations > 100 {
			t.Errorf("%.20s: %v after %v allocations", text, err, allocations)
		}
	}
}
