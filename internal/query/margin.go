package query

import "slices"

const (
	// pilotQueries is how many of a survey's queries choose its margins.
	pilotQueries = 100
	// cappedShare is the share of queries whose candidates the refine limits, rather than the margin.
	cappedShare = 0.25
)

// cut is the margin that goes with a refine, and how many candidates the two leave on average.
type cut struct {
	margin float32
	kept   float64
}

func (c cut) keeps(margin float32) bool { return !(margin > c.margin) }

// setting returns the margin as a rule has it. Where it is 0, as with a refine of 1, the rule has none, which keeps more.
func (c cut) setting() float32 {
	if c.margin == infinity {
		return 0
	}
	return c.margin
}

// marginOf returns the least margin that keeps a candidate. With fewer partitions the k-th is no better, so that
// margin is enough there too.
func (v *survey) marginOf(s *sample, o observation, k int, score float32) float32 {
	kth := o.found[min(k+o.ignored, len(o.found))-1].Score()
	return (score - kth) / s.margin(v.index.Noise(s.home, kth))
}

func (v *survey) measureMargins(s *sample, o observation) {
	for _, k := range v.ks {
		margins := make([]float32, len(v.refines))
		for r := 0; r < len(margins) && len(o.found) > 0; r++ {
			margins[r] = v.marginOf(s, o, k, o.found[min(v.refines[r]*k+o.ignored, len(o.found))-1].Score())
		}
		s.margins = append(s.margins, margins)
	}
}

// chooseCuts works from the samples' margins. They rise with the refine, and the last that is known keeps everything.
func (v *survey) chooseCuts() {
	v.cuts = make([][]cut, len(v.ks))
	margins := make([]float32, len(v.samples))
	for j, k := range v.ks {
		last, _ := slices.BinarySearch(v.refines, (v.candidates+k-1)/k)
		for r := range last + 1 {
			for i, s := range v.samples {
				margins[i] = s.margins[j][r]
			}
			slices.Sort(margins)
			c := cut{margin: margins[int(cappedShare*float64(len(margins)))]}
			if r == last {
				c.margin = infinity
			}
			for _, s := range v.samples {
				within, _ := slices.BinarySearch(s.margins[j], c.margin)
				c.kept += float64(k*v.refines[min(within, r)]) / float64(len(v.samples))
			}
			v.cuts[j] = append(v.cuts[j], c)
		}
	}
}
