package predicate

import (
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// inList is x IN list. A parameter means what its values would mean in parentheses.
func inList(x, list operand) operand {
	list = asList(list)
	if items, ok := list.value().([]operand); ok {
		return in(x, items)
	}
	return contains(list, x).from(x.at)
}

// contains is list_contains. It is NULL if the list is, or if x is and the list is not empty.
func contains(list, x operand) operand {
	if list = asList(list); list.kind == nullKind {
		return nullConstant.from(list.at)
	}
	if items, ok := list.value().([]operand); ok {
		values := slices.DeleteFunc(slices.Clone(items), func(item operand) bool { return item.kind == nullKind })
		if len(values) == 0 && len(items) > 0 {
			return allOf(isNull(x), nullConstant)
		}
		return in(x, values)
	}
	n := &listSearch{list: list.node, x: x, elements: &slot{}}
	element := operand{n.elements, typeOf(list.stored.(arrow.ListLikeType).Elem()), x.at}
	if element.kind == nullKind {
		element = nullConstant
	} else if !x.isConstant() {
		n.repeated = &slot{}
		x.node = n.repeated
	}
	n.test = compare(equal, element, x).node
	return operand{n, boolType, list.at}
}

// listSearch runs test on a batch that has a row for each element of the lists.
type listSearch struct {
	list node
	x    operand
	test node
	// The slots of test. It has no use for repeated if x is a constant.
	elements, repeated *slot
}

func (n *listSearch) eval(b *batch, live bitmap) vector {
	v := n.list.eval(b, live)
	x := n.x.node.eval(b, live)
	lists, bits, unknown := v.data.(array.ListLike), newBitmap(b.rows), newBitmap(b.rows)
	first, _ := lists.ValueOffsets(0)
	_, last := lists.ValueOffsets(b.rows - 1)
	if first == last {
		return vector{v.valid, bits}
	}
	inner := newBatch(nil, int(last-first))
	owners := make([]int32, inner.rows)
	for row := range b.rows {
		start, end := lists.ValueOffsets(row)
		unknown.add(row, start < end && !x.valid.has(row))
		for i := start; i < end; i++ {
			owners[i-first] = int32(row)
		}
	}
	elements := array.NewSlice(lists.ListValues(), first, last)
	defer elements.Release()
	inner.known[n.elements] = decode(elements, inner.all)
	if n.repeated != nil {
		inner.known[n.repeated] = vector{inner.all, x.take(n.x.sqlType, b.rows, owners)}
	}
	for i := range n.test.eval(inner, inner.all).bits().rows() {
		bits.add(int(owners[i]), true)
	}
	return truth(v.valid.without(unknown), bits)
}

// take returns the data of the picked rows.
func (v vector) take(t sqlType, rows int, picks []int32) any {
	if values, ok := v.data.(*texts); ok {
		return buildTexts(len(picks), func(i int) string { return values.at(int(picks[i])) })
	}
	if t.kind == floatKind {
		return pick(v.floats(t, t.width, rows), picks)
	}
	if values, ok := v.int64s(rows); ok {
		return pick(values, picks)
	}
	return pick(v.bigs(rows), picks)
}

func pick[T int64 | float64 | *big.Int](values []T, picks []int32) []T {
	picked := make([]T, len(picks))
	for i, row := range picks {
		picked[i] = values[row]
	}
	return picked
}
