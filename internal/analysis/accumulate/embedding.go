package accumulate

// The columns of a table of embeddings, in which each output has been set against its label.
const (
	Cosine Column = iota
	Distance
)

var embeddingMetrics = map[string]Values{
	"cosine_similarity":  Of(Cosine),
	"cosine_distance":    Of(Cosine).Map(func(cosine float64) float64 { return 1 - cosine }),
	"euclidean_distance": Of(Distance),
}

// Embeddings measures a model whose outputs are vectors.
type Embeddings struct{ Table Table }

// Fit works out a metric, by its name.
func (e Embeddings) Fit(name string, _ float64) Fit { return Mean(e.Table, embeddingMetrics[name]) }
