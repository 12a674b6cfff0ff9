package predicate

import (
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/adjoindb/adjoin/internal/columns"
)

var instantLiterals = slices.Sorted(maps.Keys(instants))

// samples gives each column's stored values, and what one unit of them is worth.
var samples = []struct {
	name         string
	stored       arrow.DataType
	unit, values string
}{
	{"i8", arrow.PrimitiveTypes.Int8, "1", "-128 -1 0 1 2 127"},
	{"i32", arrow.PrimitiveTypes.Int32, "1", "-3 0 1 7 256 16777217"},
	{"i64", arrow.PrimitiveTypes.Int64, "1", "-9223372036854775808 -1 0 3 9007199254740992 9007199254740993 9223372036854775807"},
	{"u8", arrow.PrimitiveTypes.Uint8, "1", "0 1 128 255"},
	{"u64", arrow.PrimitiveTypes.Uint64, "1", "0 2 9223372036854775807 9223372036854775808 18446744073709551615"},
	{"f32", arrow.PrimitiveTypes.Float32, "", "-Inf -2.5 -0 0 0.1 1 16777216 Inf NaN"},
	{"f64", arrow.PrimitiveTypes.Float64, "", "-Inf -1 -0 0.1 0.5 9007199254740992 Inf NaN"},
	{"money", &arrow.Decimal128Type{Precision: 10, Scale: 2}, "0.01", "-250 0 10 100 125"},
	{"huge", &arrow.Decimal128Type{Precision: 38, Scale: 1}, "0.1", "-99999999999999999999 1 5 90071992547409925 1234567890123456789012345"},
	{"day", arrow.FixedWidthTypes.Date32, "86400", "-200000 -1 0 1 2932532"},
	{"seconds", arrow.FixedWidthTypes.Timestamp_s, "1", "-86400 -1 0 1 253370764800"},
	{"millis", arrow.FixedWidthTypes.Timestamp_ms, "0.001", "-86400000 -2 -1 0 1000"},
	{"nanos", arrow.FixedWidthTypes.Timestamp_ns, "0.000000001", "-1000001 -1000000 0 1 1000000000"},
	{"flag", arrow.FixedWidthTypes.Boolean, "", "false true"},
	{"name", arrow.BinaryTypes.String, "", strings.Join(words, " ")},
	{"large", arrow.BinaryTypes.LargeString, "", strings.Join(words, " ")},
	{"list", arrow.ListOf(arrow.PrimitiveTypes.Int64), "", "[] [1] [null] [0,null,3] [7,2,-1]"},
	{"s", arrow.StructOf(arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}), "", "null 1 2 3"},
}

// add appends a sample, and returns its meaning and its form as a bound.
func add(b array.Builder, text, unit string) (value, bound any) {
	n, _ := new(big.Int).SetString(text, 10)
	f, _ := strconv.ParseFloat(text, 64)
	switch b := b.(type) {
	case *array.Float32Builder:
		b.Append(float32(f))
		return float32(f), float64(float32(f))
	case *array.Float64Builder:
		b.Append(f)
		return f, f
	case *array.BooleanBuilder:
		b.Append(text == "true")
		return text == "true", big.NewInt(int64(bit(text == "true")))
	case interface{ Append(string) }:
		b.Append(text)
		return text, text
	case *array.ListBuilder:
		b.Append(true)
		elements := []any{}
		for element := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("[,]", r) }) {
			elements = append(elements, addNullable(b.ValueBuilder(), element))
		}
		return elements, nil
	case *array.StructBuilder:
		b.Append(true)
		return row{"n": addNullable(b.FieldBuilder(0), text)}, nil
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(n))
	case *array.Date32Builder:
		b.Append(arrow.Date32(n.Int64()))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(n.Int64()))
	default:
		if err := b.AppendValueFromString(text); err != nil {
			panic(err)
		}
	}
	return new(big.Rat).Mul(rational(text), rational(unit)), n
}

func addNullable(b array.Builder, text string) (value any) {
	if text == "null" {
		b.AppendNull()
		return nil
	}
	value, _ = add(b, text, "1")
	return value
}

// group is random rows as sliced arrays, as plain values and as statistics.
type group struct {
	batch  arrow.RecordBatch
	rows   []row
	bounds map[string]columns.Bounds
}

func (g generator) group() group {
	skipped, count := g.IntN(10), choose(g, 1, 2, 5, 64, 70)
	result := group{rows: make([]row, count), bounds: map[string]columns.Bounds{}}
	for i := range result.rows {
		result.rows[i] = row{}
	}
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, sample := range samples {
		values := strings.Split(sample.values, " ")
		values = values[g.IntN(len(values)):]
		values = values[:1+g.IntN(len(values))]
		b, nulls := array.NewBuilder(columns.Allocator, sample.stored), choose(g, 0, 0, 0.2, 0.2, 0.2, 1)
		for range skipped {
			add(b, choose(g, values...), sample.unit)
		}
		bounds := columns.Bounds{NoNulls: true, AllNull: true}
		for _, r := range result.rows {
			if g.Float64() < nulls {
				b.AppendNull()
				bounds.NoNulls = false
				continue
			}
			value, bound := add(b, choose(g, values...), sample.unit)
			if r[sample.name] = value; sample.name == "s" {
				r["s.n"] = value.(row)["n"]
			}
			include(&bounds, bound)
		}
		result.bounds[sample.name] = bounds
		fields = append(fields, arrow.Field{Name: sample.name, Type: sample.stored, Nullable: true})
		arrays = append(arrays, array.NewSlice(b.NewArray(), int64(skipped), int64(skipped+count)))
	}
	result.batch = array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(count))
	return result
}

func include(bounds *columns.Bounds, value any) {
	bounds.AllNull = false
	if f, ok := value.(float64); value == nil || ok && math.IsNaN(f) {
		return
	}
	below := func(x, y any) bool {
		if n, ok := x.(*big.Int); ok {
			return n.Cmp(y.(*big.Int)) < 0
		}
		return order(x, y) < 0
	}
	if bounds.Min == nil || below(value, bounds.Min) {
		bounds.Min = value
	}
	if bounds.Max == nil || below(bounds.Max, value) {
		bounds.Max = value
	}
}

func (g group) statistics(column string) (columns.Bounds, bool) { return g.bounds[column], true }

func TestEvalAndPruningAgreeWithNaiveEvaluator(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	groups := make([]group, 300)
	for i := range groups {
		groups[i] = g.group()
	}
	var checked, pruned, matched int
	for range 8000 {
		e := g.condition(g.IntN(4))
		p, err := Compile(e.sql, nil, groups[0].batch.Schema())
		if err != nil {
			t.Fatalf("%s: %v", e.sql, err)
		}
		for range 4 {
			data := choose(g, groups...)
			want := []int{}
			for i, r := range data.rows {
				if e.eval(r) == true {
					want = append(want, i)
				}
			}
			if got, err := matches(p, data.batch); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s\ngot %v, %v\nwant %v\n%v", e.sql, got, err, want, data.batch)
			}
			kept := p.CanMatch(data.statistics)
			if !kept && len(want) > 0 {
				t.Fatalf("%s pruned a group that matches: %v", e.sql, data.bounds)
			}
			checked, pruned, matched = checked+1, pruned+int(bit(!kept)), matched+min(1, len(want))
		}
	}
	if t.Logf("%d checked, %d matched, %d pruned", checked, matched, pruned); pruned < checked/10 || matched < checked/4 {
		t.Error("too few groups were pruned or matched for the test to mean much")
	}
}

func FuzzCompile(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	data := g.group()
	for len(data.rows) < 5 {
		data = g.group()
	}
	for range 40 {
		f.Add(g.condition(1).sql, "1")
	}
	f.Add("i8 IN $p OR \"name\" NOT ILIKE `large` ESCAPE '#' /* c */ -- d", "[1, null]")
	f.Add("day + 1 > DATE $p AND -f32 % 1e3 < +.5 AND 1_0 IN list", "2020-01-01")
	f.Fuzz(func(t *testing.T, text, parameter string) {
		p, err := Compile(text, map[string]any{"p": Text(parameter)}, data.batch.Schema())
		if err == nil {
			var rows []int
			if rows, err = matches(p, data.batch); !p.CanMatch(data.statistics) && len(rows) > 0 {
				t.Fatal("pruned a group that matches")
			}
		}
		if err != nil && (!strings.HasPrefix(err.Error(), "filter, line ") || strings.Contains(err.Error(), "\n")) {
			t.Fatal(err)
		}
	})
}
