package simd

// fieldGroup is how many bytes of fields are unpacked at once.
const fieldGroup = 16

// DotQueries is how many queries ByteDots takes.
const DotQueries = 4

// FieldValues returns how many values share a group, given their width in bits: 1, 2, 4 or 8.
// Codes hold whole groups.
func FieldValues(width int) int { return fieldGroup * 8 / width }

// SetField stores the i-th value in zeroed codes.
func SetField(code []byte, width, i int, value byte) {
	group, within := i/FieldValues(width), i%FieldValues(width)
	code[group*fieldGroup+within%fieldGroup] |= value << (within / fieldGroup * width)
}

// FieldDot returns the inner product of q and the values in code. It must fit in 32 bits.
func FieldDot(code []byte, width int, q []int16) int32 {
	_ = code[RoundUp(len(code), fieldGroup)-1]
	return active.fieldDot(code, width, q[:len(code)*8/width])
}

// ByteDots is FieldDot with a width of 8, for two codes and four queries in one pass. It sets out to a's four
// products and then b's.
func ByteDots(out *[8]int32, a, b []byte, q *[4][]int16) {
	last := RoundUp(len(a), fieldGroup) - 1
	_, _, _, _, _, _ = a[last], b[last], q[0][last], q[1][last], q[2][last], q[3][last]
	active.byteDots(out, a, b, q)
}

// TableSum returns the sum of tables[256·i + code[i]]. The length of code is a multiple of 8.
func TableSum(code []byte, tables []float32) float32 {
	_ = code[RoundUp(len(code), 8)-1]
	return active.tableSum(code, tables[:256*len(code)])
}

func portableFieldDot(code []byte, width int, q []int16) (sum int32) {
	for ; len(code) > 0; code = code[fieldGroup:] {
		for shift := 0; shift < 8; shift, q = shift+width, q[fieldGroup:] {
			for i, value := range q[:fieldGroup] {
				sum += int32(code[i]>>shift&(1<<width-1)) * int32(value)
			}
		}
	}
	return sum
}

func portableByteDots(out *[8]int32, a, b []byte, q *[4][]int16) {
	for i := range q {
		out[i], out[4+i] = portableFieldDot(a, 8, q[i]), portableFieldDot(b[:len(a)], 8, q[i])
	}
}

func portableTableSum(code []byte, tables []float32) (sum float32) {
	for i, value := range code {
		sum += tables[256*i+int(value)]
	}
	return sum
}
