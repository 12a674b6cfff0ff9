package columns

// Bounds is what statistics promise about one column of a row group. The zero value promises nothing.
type Bounds struct {
	// Min and Max enclose every value but NULL and NaN, and need not be values themselves. A float column
	// may hold NaN whatever they say. Both are nil if unknown. Otherwise they are float64 for floats, string
	// for strings, and for the rest the *big.Int that Arrow stores: an integer, a decimal without its point,
	// a date or timestamp in the column's unit, or 0 and 1 for false and true.
	Min, Max any
	// NoNulls and AllNull are set only where that is certain.
	NoNulls, AllNull bool
}
