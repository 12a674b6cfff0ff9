package predicate

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
)

// node computes an expression for a batch.
type node interface {
	// eval must be right for the live rows. It may give any value for the others, and must not fail for them.
	eval(b *batch, live bitmap) vector
}

// batch is the state of one evaluation.
type batch struct {
	arrays []arrow.Array
	ranks  []*Ranks
	rows   int
	all    bitmap
	// known holds the columns decoded so far, and the values of slots.
	known map[node]vector
	// failure is the first value that could not be computed.
	failure *mistake
	// done closes once the outcome is no longer wanted.
	done <-chan struct{}
}

func newBatch(arrays []arrow.Array, rows int) *batch {
	return &batch{arrays: arrays, rows: rows, all: fullBitmap(rows), known: map[node]vector{}}
}

// checkWanted lets the nodes that may have any number of steps abandon the evaluation. Eval recovers.
func (b *batch) checkWanted() {
	select {
	case <-b.done:
		panic("cancelled")
	default:
	}
}

func (b *batch) fail(at int, message string) {
	if b.failure == nil {
		b.failure = &mistake{at, message}
	}
}

// vector is a value for each row. It never changes once made.
type vector struct {
	// valid marks the rows that are not NULL.
	valid bitmap
	// data is a slice of any integer or float type, a []*big.Int where int64 is too small, a *texts, the
	// arrow.Array of a nested type, or a bitmap of the rows that are TRUE.
	data any
}

// truth makes a boolean vector, clearing the bits of NULL rows.
func truth(valid, bits bitmap) vector {
	for i := range bits {
		bits[i] &= valid[i]
	}
	return vector{valid, bits}
}

// bits returns the TRUE rows of a boolean vector.
func (v vector) bits() bitmap {
	if m, ok := v.data.(bitmap); ok {
		return m
	}
	return integersWithin(v.data.([]int64), 1, 0).and(v.valid)
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func widen[To int64 | float64, From integer | float32](values []From) []To {
	wide := make([]To, len(values))
	for i, value := range values {
		wide[i] = To(value)
	}
	return wide
}

// int64s returns the stored integers, if they all fit.
func (v vector) int64s(rows int) ([]int64, bool) {
	switch values := v.data.(type) {
	case []int64:
		return values, true
	case []int8:
		return widen[int64](values), true
	case []int16:
		return widen[int64](values), true
	case []int32:
		return widen[int64](values), true
	case []uint8:
		return widen[int64](values), true
	case []uint16:
		return widen[int64](values), true
	case []uint32:
		return widen[int64](values), true
	case []uint64:
		var union uint64
		for _, value := range values {
			union |= value
		}
		return arrow.GetData[int64](arrow.GetBytes(values)), union <= math.MaxInt64
	case bitmap:
		ones := make([]int64, rows)
		for row := range values.rows() {
			ones[row] = 1
		}
		return ones, true
	}
	return nil, false
}

// bigs returns the stored integers, whatever their size.
func (v vector) bigs(rows int) []*big.Int {
	if values, ok := v.data.([]*big.Int); ok {
		return values
	}
	_, unsigned := v.data.([]uint64)
	small, _ := v.int64s(rows)
	values, storage := make([]*big.Int, rows), make([]big.Int, rows)
	for i, value := range small {
		if unsigned {
			values[i] = storage[i].SetUint64(uint64(value))
		} else {
			values[i] = storage[i].SetInt64(value)
		}
	}
	return values
}

// floats returns numbers of type t as floats, rounding exact numbers to width.
func (v vector) floats(t sqlType, width, rows int) []float64 {
	switch values := v.data.(type) {
	case []float64:
		return values
	case []float32:
		return widen[float64](values)
	}
	values := make([]float64, rows)
	if small, ok := v.int64s(rows); ok {
		for i, value := range small {
			values[i] = intToFloat(value, t.scale)
		}
	} else {
		for i, value := range v.bigs(rows) {
			values[i] = bigToFloat(value, t.scale)
		}
	}
	return roundAll(values, width)
}

// roundAll rounds values in place, if width is less than a double's.
func roundAll(values []float64, width int) []float64 {
	if width < 64 {
		for i, value := range values {
			values[i] = float64(float32(value))
		}
	}
	return values
}

// intToFloat returns the double nearest to n / 10^scale.
func intToFloat(n int64, scale int) float64 {
	const exactIntegers, exactPowers = 1 << 53, 22
	switch {
	case scale == 0:
		return float64(n)
	case -exactIntegers < n && n < exactIntegers && 0 < scale && scale <= exactPowers:
		return float64(n) / math.Pow10(scale)
	}
	return nearestFloat(big.NewInt(n), scale)
}

func bigToFloat(n *big.Int, scale int) float64 {
	if n.IsInt64() {
		return intToFloat(n.Int64(), scale)
	}
	return nearestFloat(n, scale)
}

func nearestFloat(n *big.Int, scale int) float64 {
	value, _ := new(big.Rat).SetFrac(new(big.Int).Mul(n, powersOfTen[max(0, -scale)]), powersOfTen[max(0, scale)]).Float64()
	return value
}

// texts is a string for each row, cut from data by either kind of offsets. With neither, every row is data.
type texts struct {
	data   string
	narrow []int32
	wide   []int64
}

func (t *texts) at(row int) string {
	switch {
	case t.narrow != nil:
		return t.data[t.narrow[row]:t.narrow[row+1]]
	case t.wide != nil:
		return t.data[t.wide[row]:t.wide[row+1]]
	}
	return t.data
}

func buildTexts(rows int, value func(row int) string) *texts {
	var data []byte
	offsets := make([]int64, rows+1)
	for row := range rows {
		data = append(data, value(row)...)
		offsets[row+1] = int64(len(data))
	}
	return &texts{data: string(data), wide: offsets}
}
