package quant

import (
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/work"
)

// NewProduct returns the product quantiser with 4 or 8 bits a part, given its words from TrainProduct.
func NewProduct(dim, bits int, innerProduct bool, words []float32) Codec {
	b := newCodebook(dim, bits)
	b.words = words
	encoder := newProductEncoder(b, estimator{innerProduct: innerProduct})
	if bits == 4 {
		return &nibbleProduct{productEncoder: encoder}
	}
	return &byteProduct{productEncoder: encoder}
}

// nibbleProduct is the 4-bit kind. Its codes are blockCodes, with a nibble for each part.
type nibbleProduct struct{ productEncoder }

// productCoarseness is that of tables of words: see nearnessFor.
const productCoarseness = 256

func (c *nibbleProduct) CodeBytes(rows int) int { return blockCodesBytes(rows, c.parts) }

func (c *nibbleProduct) Encode(_ context.Context, codes []byte, rows kmeans.Rows, centroid []float32) {
	blocks := newBlockCodes(codes, rows.Len, c.parts)
	c.encode(rows, centroid, func(row int, code []byte, f factors) {
		blocks.setFactors(row, f)
		for part, word := range code {
			simd.SetNibble(blocks.codes, c.parts, row, part, word)
		}
	})
}

// makeTables implements tableMaker. It shifts each table to start at zero, and rounds all on one scale, which the
// widest table fills.
func (c *nibbleProduct) makeTables(s *Scratch, t *lookupTables, v []float32) {
	s.wordProducts = c.wordProducts(s, s.wordProducts, v)
	t.offset = 0
	widest := float32(tiny)
	for table := range slices.Chunk(s.wordProducts, tableEntries) {
		least, most := table[0], table[0]
		for _, value := range table {
			least = min(least, value)
			most = max(most, value)
		}
		for i := range table {
			table[i] -= least
		}
		t.offset += least
		widest = max(widest, most-least)
	}
	t.step = widest / float32(simd.MaxTableEntry(c.parts))
	inverse := 1 / t.step
	t.entries = work.Resize(t.entries, len(s.wordProducts))
	for i, product := range s.wordProducts {
		t.entries[i] = byte(product*inverse + 0.5)
	}
}

func (c *nibbleProduct) Prepare(s *Scratch, q *Query) { c.makeTables(s, &q.tables, q.Vector) }

func (c *nibbleProduct) Scan(s *Scratch, p Partition, visits []Visit) {
	scan := fastScan{
		scratch:    s,
		partition:  p,
		estimator:  c.estimator,
		nibbles:    c.parts,
		tableMaker: c,
		nearness:   nearnessFor(c.parts, productCoarseness),
	}
	scan.run(visits)
}

func (c *nibbleProduct) Cost(_, rows float64, _ int) float64 { return rows * fastScanCost(c.parts) }

func (c *nibbleProduct) QueryBytes() int { return tableEntries * c.parts }

// byteProduct is the 8-bit kind. A row is its scale and bias, and then a byte for each part.
type byteProduct struct{ productEncoder }

func (c *byteProduct) rowBytes() int { return rowFactorBytes + c.parts }

func (c *byteProduct) row(codes []byte, i int) []byte { return codes[i*c.rowBytes():][:c.rowBytes()] }

func (c *byteProduct) CodeBytes(rows int) int { return rows * c.rowBytes() }

func (c *byteProduct) Encode(_ context.Context, codes []byte, rows kmeans.Rows, centroid []float32) {
	c.encode(rows, centroid, func(i int, code []byte, f factors) {
		row := c.row(codes, i)
		putRowFactors(row, f)
		copy(row[rowFactorBytes:], code)
	})
}

func (c *byteProduct) Prepare(s *Scratch, q *Query) {
	q.wordProducts = c.wordProducts(s, q.wordProducts, q.Vector)
}

// Scan takes visitors one at a time, as each one's products fill the CPU's nearest cache.
func (c *byteProduct) Scan(s *Scratch, p Partition, visits []Visit) {
	score := func(pass []Visit, first int, rows []uint32, scores *passScores) {
		visit := &pass[0]
		for _, i := range rows {
			row := c.row(p.Codes, first+int(i))
			dot := simd.TableSum(row[rowFactorBytes:], visit.Query.wordProducts)
			scale, bias := rowFactors(row)
			scores[0][i] = visit.Base + (bias + scale*dot)
		}
	}
	for i := range visits {
		s.scanRows(p, visits[i:i+1], c.rowBytes(), score)
	}
}

func (c *byteProduct) Cost(_, rows float64, _ int) float64 {
	const (
		nanosPerRow  = 8
		nanosPerPart = 0.6
	)
	return rows * (nanosPerRow + nanosPerPart*float64(c.parts))
}

// QueryBytes counts a float32 for each word.
func (c *byteProduct) QueryBytes() int { return 4 * c.wordsPerPart * c.parts }
