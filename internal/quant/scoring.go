package quant

import "github.com/adjoindb/adjoin/internal/vector"

// Scoring turns one query's exact distances into scores.
type Scoring struct {
	// A distance is multiplied by Scale. It is then squared, or else Shift is subtracted and the rest multiplied by Unit.
	Scale   float64
	Squared bool
	Shift   float64
	Unit    float64
}

// Of returns the score of a distance.
func (s *Scoring) Of(distance float32) float32 {
	scaled := float64(distance) * s.Scale
	if s.Squared {
		return FiniteScore(scaled * float64(distance) * s.Scale)
	}
	return FiniteScore((scaled - s.Shift) * s.Unit)
}

// FiniteScore clamps a score. NaN counts as far.
func FiniteScore(score float64) float32 {
	switch {
	case !(score < vector.MaxSafeSquare):
		return vector.MaxSafeSquare
	case score < -vector.MaxSafeSquare:
		return -vector.MaxSafeSquare
	}
	return float32(score)
}
