package ivf

import (
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// seed is fixed, so that the same input gives the same index.
const seed = 0x61646a6f696e

// fewestTraining is how many rows are trained on at least, if there are so many.
const fewestTraining = 1 << 13

func (family) Train(
	ctx context.Context, env work.Env, spec index.Spec, staged *index.Staged,
) (index.Model, []vector.Row, error) {
	partitions := partitionsFor(spec, staged.Len)
	var memory work.Reservation
	memory.Require(modelBytes(partitions, staged.Dim))
	memory.Require(trainingBytes(min(staged.Len, kmeans.RowsPerCentroid*partitions)))
	defer memory.Release()
	training, sample := drawSamples(staged, partitions)
	m := &model{
		Spec:        spec,
		Dim:         staged.Dim,
		Half:        staged.Half,
		Seed:        seed,
		Scale:       scaleFor(spec.Metric, staged.Longest),
		TrainedRows: staged.Len,
		mean:        make([]float32, staged.Dim),
	}
	// The rows are projected as they are loaded, so they are centred once the mean is set.
	rows := m.projectStaged(staged, 0, staged.Len).Subset(training)
	mean := make([]float32, m.Dim)
	m.Variance = kmeans.Mean(mean, rows)
	m.mean = mean

	if err := m.trainCentroids(ctx, env, rows, partitions); err != nil {
		return nil, nil, err
	}
	if spec.Kind == kindPQ {
		if err := m.trainCodebook(ctx, env, rows); err != nil {
			return nil, nil, err
		}
	}
	if m.Partitions() < spec.Partitions {
		env.Notice("the %d usable rows fill only %d of the %d partitions asked for",
			staged.Len, m.Partitions(), spec.Partitions)
	}
	m.Room = roomFor(m.Partitions())
	m.Error = float32(m.errorOf(sample))
	m.derive()
	return m, sample, nil
}

// drawSamples returns the numbers of the rows to train on, and different rows to calibrate with. Where there are
// enough, those take no part in training, as real queries do not.
func drawSamples(staged *index.Staged, partitions int) (training []int, sample []vector.Row) {
	const (
		fewestRowsPerCentroid = kmeans.RowsPerCentroid / 4
		mostUsedShare         = 3 // among floods of copies, the search for different rows ends at one in so many
	)
	random := vector.Random(seed)
	training = random.Sample(staged.Len, index.SampleRows+max(fewestTraining, kmeans.RowsPerCentroid*partitions))
	var distinct index.Sample
	used := 0
	for most := min(len(training), max(index.SampleRows, len(training)/mostUsedShare)); used < most; used++ {
		if len(distinct.Rows) == index.SampleRows {
			break
		}
		distinct.Add(staged.Rows(training[used : used+1])...)
	}
	if len(training)-used >= fewestRowsPerCentroid*partitions {
		training = training[used:]
	}
	return training, distinct.Rows
}

// scaleFor returns the power of two that brings the longest vector to a length of about 1.
func scaleFor(metric vector.Metric, longest float64) float32 {
	const mostExponent = 120 // within the range of a float32
	if metric == vector.Cosine {
		return 1
	}
	_, exponent := math.Frexp(longest)
	return float32(math.Ldexp(1, -min(max(exponent, -mostExponent), mostExponent)))
}

func (m *model) trainCentroids(ctx context.Context, env work.Env, rows kmeans.Rows, partitions int) error {
	if rows.Len == 0 {
		m.centroids = kmeans.NewVectors(1, m.codeDim())
		m.spreads = []float32{0}
		return nil
	}
	clusters, err := kmeans.Train(ctx, env, rows, partitions)
	if err != nil {
		return err
	}
	m.centroids = clusters.Centroids
	m.spreads = clusters.Spreads
	m.Rough = m.Bits == 1 && clusters.Loose() // finer codes would show its error
	return nil
}

// trainCodebook fits a product quantiser to the residuals of some of the training rows.
func (m *model) trainCodebook(ctx context.Context, env work.Env, rows kmeans.Rows) error {
	const mostRows, mostValues = 1 << 13, 1 << 24
	rows.Len = min(rows.Len, mostRows, mostValues/rows.Dim)
	assigned, err := kmeans.Assign(ctx, env, rows, m.centroids, m.Rough, func(int) {})
	if err != nil {
		return err
	}
	var values store.Array[float32]
	defer values.Close()
	if err := values.Make(rows.Len * rows.Dim); err != nil {
		return err
	}
	residuals := slices.Collect(slices.Chunk(values.Values, rows.Dim))
	for partition, centroid := range m.centroids {
		for _, i := range assigned[partition] {
			rows.Load(residuals[i], i)
			simd.ScaleSub(residuals[i], residuals[i], centroid, 1)
		}
	}
	m.codebook, err = quant.TrainProduct(ctx, env, residuals, rows.Dim, m.Bits)
	return err
}

// errorOf returns the mean squared distance of rows from their nearest centroids.
func (m *model) errorOf(rows []vector.Row) (mean float64) {
	centroids := kmeans.Matrix(m.centroids, m.codeDim(), m.Rough)
	projected := make([]float32, m.codeDim())
	scores := make([]float32, len(centroids.Bias))
	for _, row := range rows {
		m.projectRow(projected, row)
		centroids.Product(scores, [][]float32{projected}, []float32{-2})
		nearest := m.centroids[min(simd.ArgMin(scores), m.Partitions()-1)]
		mean += float64(simd.SquaredDistance(nearest, projected, 1)) / float64(len(rows))
	}
	return mean
}

// Suits reports whether the rows have not outgrown the model, shrunk far below it, or drifted from its centroids.
func (m *model) Suits(staged *index.Staged, indexed int) bool {
	const (
		mostGrowth = 2
		mostShrink = 4
		// mostDrift bounds the rows' mean squared distance from their centroids, beside that in training.
		mostDrift = 1.2
	)
	rows := staged.Len + indexed
	if !m.canEncode(staged) || rows > mostGrowth*m.TrainedRows || rows < m.TrainedRows/mostShrink {
		return false
	}
	random := vector.Random(seed)
	var sample index.Sample // of different rows, as that of Error was
	sample.Add(staged.Rows(random.Sample(staged.Len, index.SampleRows))...)
	totalError := m.errorOf(sample.Rows)*float64(staged.Len) + float64(m.Error)*float64(indexed)
	return totalError <= mostDrift*float64(m.Error)*float64(rows)
}

// canEncode reports whether rows fit into index space.
func (m *model) canEncode(staged *index.Staged) bool {
	const mostLength = 1e6 // the longest row in training had about 1
	return staged.Dim == m.Dim && staged.Longest*float64(m.Scale) <= mostLength
}
