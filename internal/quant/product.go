package quant

import (
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// codebook cuts a residual into parts, and names each by the nearest of that part's trained words (Jégou, Douze
// and Schmid, 2011). Parts have bits/2 dimensions, so both widths spend two bits on a dimension.
type codebook struct {
	space
	width, words, parts int
	// values has each part's words in turn.
	values   []float32
	matrices []*simd.Matrix
}

func newCodebook(dim, bits int) codebook {
	return codebook{width: bits / 2, words: 1 << bits, parts: simd.RoundUp(dim, 8*bits/2) / (bits / 2)}
}

func (b *codebook) word(part, i int) []float32 { return b.values[(part*b.words+i)*b.width:][:b.width] }

// TrainProduct returns the words for NewProduct. The residuals must be in random order, and are changed.
func TrainProduct(ctx context.Context, env work.Env, residuals [][]float32, dim, bits int) ([]float32, error) {
	b := newCodebook(dim, bits)
	b.values = make([]float32, b.parts*b.words*b.width)
	if len(residuals) == 0 {
		return b.values, nil
	}
	for _, r := range residuals {
		normalise(r, r)
	}
	return b.values, env.For(ctx, (dim+b.width-1)/b.width, func(_, part int) error {
		values := make([]float32, len(residuals)*b.width)
		for i, r := range residuals {
			copy(values[i*b.width:][:b.width], r[part*b.width:])
		}
		rows := kmeans.Rows{Len: len(residuals), Dim: b.width, Load: func(dst []float32, i int) { copy(dst, values[i*b.width:]) }}
		found, err := kmeans.Train(ctx, work.Env{Threads: 1}, rows, b.words)
		for i := 0; i < b.words && err == nil; i++ {
			copy(b.word(part, i), found.Centroids[i%len(found.Centroids)])
		}
		return err
	})
}

// normalise keeps only a residual's direction, which is all that the words need to spell: a row has its own scale.
func normalise(dst, r []float32) {
	vector.Scale(dst, r, float32(1/math.Sqrt(max(float64(simd.Dot(r, r)), 1e-38))))
}

// NewProduct returns the codec with 4 or 8 bits a part.
func NewProduct(dim, bits int, innerProduct bool, words []float32) Codec {
	b := newCodebook(dim, bits)
	b.innerProduct, b.values = innerProduct, words
	for part := range slices.Chunk(words, b.words*b.width) {
		b.matrices = append(b.matrices, kmeans.Matrix(slices.Collect(slices.Chunk(part, b.width)), b.width, false))
	}
	if bits == 4 {
		return &nibbleProduct{b}
	}
	return &byteProduct{b}
}

// encode gives store each row's words, and its factors.
func (b *codebook) encode(rows kmeans.Rows, centroid []float32, store func(row int, code []byte, scale, bias, localBias float32)) {
	const span = 8 * simd.TileRows
	residuals, y, codes := kmeans.NewVectors(span, b.parts*b.width), make([]float32, b.parts*b.width), make([]byte, span*b.parts)
	directions, width := kmeans.NewVectors(span, b.parts*b.width), len(b.matrices[0].Bias)
	parts, scales, scores := make([][]float32, span), slices.Repeat([]float32{-2}, span), make([]float32, span*width)
	for first := 0; first < rows.Len; first += span {
		n := min(span, rows.Len-first)
		for i := range n {
			normalise(directions[i][:rows.Dim], residual(residuals[i], rows, first+i, centroid))
		}
		for part, m := range b.matrices {
			for i := range n {
				parts[i] = directions[i][part*b.width:]
			}
			m.Product(scores, parts[:n], scales)
			for i := range n {
				codes[i*b.parts+part] = byte(simd.ArgMin(scores[i*width:][:width]))
			}
		}
		for i := range n {
			code := codes[i*b.parts:][:b.parts]
			for part, word := range code {
				copy(y[part*b.width:], b.word(part, int(word)))
			}
			scale, bias, localBias := b.factors(residuals[i][:rows.Dim], y, centroid)
			store(first+i, code, scale, bias, localBias)
		}
	}
}

// products returns the inner product of each word with its part of x.
func (b *codebook) products(s *Scratch, dst, x []float32) []float32 {
	dst, s.vector = work.Resize(dst, b.parts*b.words), work.Resize(s.vector, b.parts*b.width)
	clear(s.vector[copy(s.vector, x):])
	for part := range b.parts {
		q, words, out := s.vector[part*b.width:][:b.width], b.values[part*b.words*b.width:], dst[part*b.words:][:b.words]
		for i := range out {
			if b.width == 2 {
				out[i] = q[0]*words[2*i] + q[1]*words[2*i+1]
			} else {
				w := (*[4]float32)(words[4*i:])
				out[i] = (q[0]*w[0] + q[1]*w[1]) + (q[2]*w[2] + q[3]*w[3])
			}
		}
	}
	return dst
}

// nibbleProduct is the 4-bit form, which the fused kernel scans.
type nibbleProduct struct{ codebook }

func (c *nibbleProduct) Encode(_ context.Context, rows kmeans.Rows, centroid []float32) []byte {
	codes := newNibbles(nil, rows.Len, c.parts)
	c.encode(rows, centroid, func(row int, code []byte, scale, bias, localBias float32) {
		codes.scales[row], codes.bias[row], codes.localBias[row] = scale, bias, localBias
		for part, word := range code {
			simd.SetNibble(codes.codes, c.parts, row, part, word)
		}
	})
	return codes.data
}

func (c *nibbleProduct) tables(s *Scratch, t *nibbleTables, x []float32) {
	s.products, t.entries, t.offset = c.products(s, s.products, x), work.Resize(t.entries, 16*c.parts), 0
	reach := float32(1e-30)
	for table := range slices.Chunk(s.products, 16) {
		least, most := table[0], table[0]
		for _, value := range table {
			least, most = min(least, value), max(most, value)
		}
		for i := range table {
			table[i] -= least
		}
		t.offset, reach = t.offset+least, max(reach, most-least)
	}
	t.step = reach / float32(simd.MaxTableEntry(c.parts))
	for i, inverse := 0, 1/t.step; i < len(t.entries); i++ {
		t.entries[i] = byte(s.products[i]*inverse + 0.5)
	}
}

func (c *nibbleProduct) Prepare(s *Scratch, q *Query) { c.tables(s, &q.tables, q.Vector) }

func (c *nibbleProduct) Scan(s *Scratch, p Partition, visits []Visit) {
	scan := nibbleScan{Scratch: s, Partition: p, space: c.space, nibbles: c.parts, tabler: c, coarseness: 256}
	scan.run(visits)
}

func (c *nibbleProduct) Cost(_, rows float64, _ int) float64 { return rows * nibbleCost(c.parts) }
func (c *nibbleProduct) QueryBytes() int                     { return 16 * c.parts }

// byteProduct is the 8-bit form. A row is its scale and bias, and then a byte for each part.
type byteProduct struct{ codebook }

func (c *byteProduct) rowBytes() int { return factorBytes + c.parts }

func (c *byteProduct) Encode(_ context.Context, rows kmeans.Rows, centroid []float32) []byte {
	codes := make([]byte, 0, rows.Len*c.rowBytes())
	c.encode(rows, centroid, func(_ int, code []byte, scale, bias, _ float32) {
		codes = append(append(codes, vector.Bytes([]float32{scale, bias})...), code...)
	})
	return codes
}

func (c *byteProduct) Prepare(s *Scratch, q *Query) { q.products = c.products(s, q.products, q.Vector) }

// Scan takes visitors one at a time, as each one's tables fill the CPU's nearest cache.
func (c *byteProduct) Scan(s *Scratch, p Partition, visits []Visit) {
	for i := range visits {
		s.scanRows(p, visits[i:i+1], c.rowBytes(), func(pass []Visit, first int, rows []uint32, scores *passScores) {
			for _, row := range rows {
				code := p.Codes[(first+int(row))*c.rowBytes():][:c.rowBytes()]
				factors := vector.View[float32](code)
				scores[0][row] = pass[0].Base + (factors[1] + factors[0]*simd.TableSum(code[factorBytes:], pass[0].Query.products))
			}
		})
	}
}

func (c *byteProduct) Cost(_, rows float64, _ int) float64 { return rows * (8 + 0.6*float64(c.parts)) }
func (c *byteProduct) QueryBytes() int                     { return 4 * c.words * c.parts }
