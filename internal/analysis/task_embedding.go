package analysis

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/metrics"
)

// Embedding is the task of files whose outputs and labels are vectors. Each
// output comes reduced: Score is its cosine with the label, and Distance the Euclidean one.
const Embedding experiments.Task = "embedding"

type embeddingSample struct{ cosines, distances []float64 }

func (s *embeddingSample) add(o *Output, _ *Truth) {
	s.cosines, s.distances = append(s.cosines, o.Score), append(s.distances, o.Distance)
}

func (s *embeddingSample) pick(rows []int32) sample {
	return &embeddingSample{pick(s.cosines, rows), pick(s.distances, rows)}
}

func (s *embeddingSample) measure(m *measurement) {
	apart := make([]float64, len(s.cosines))
	for i, cosine := range s.cosines {
		apart[i] = 1 - cosine
	}
	m.record("cosine_similarity", higher, metrics.Mean(s.cosines, m.units))
	m.record("cosine_distance", lower, metrics.Mean(apart, m.units))
	m.record("euclidean_distance", lower, metrics.Mean(s.distances, m.units))
}
