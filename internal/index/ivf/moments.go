package ivf

import "math"

// moments sums up some recalls, or counts of hits.
type moments struct{ count, sum, squares float64 }

func (m *moments) add(recall float64) {
	m.count++
	m.sum += recall
	m.squares += recall * recall
}

func (m moments) without(some moments) moments {
	return moments{count: m.count - some.count, sum: m.sum - some.sum, squares: m.squares - some.squares}
}

func (m moments) mean() float64 { return m.sum / m.count }

func (m moments) standardError() float64 {
	return math.Sqrt(max(0, m.squares/m.count-m.mean()*m.mean()) / m.count)
}

// variance is at least that of recalls where each of k neighbours is found by chance.
func (m moments) variance(k int) float64 {
	return max(m.squares/m.count-m.mean()*m.mean(), splitRecall*(1-splitRecall)/float64(k))
}

// evidence returns by how many standard errors some of the recalls are below the rest.
func (m moments) evidence(some moments, k int) float64 {
	const few = 30
	rest := m.without(some)
	variance := m.variance(k)
	switch {
	case some.count < fewestInClass || rest.count < few:
		return 0
	case some.count < few: // one or two bad ones among them are no reason for a class
		variance = max(variance, some.variance(k))
	}
	return (rest.mean() - some.mean()) / math.Sqrt(variance/some.count+variance/rest.count)
}
