package known

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualListsEachTasksMetrics(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/models.md")
	require.NoError(t, err)
	for _, task := range Tasks {
		row := regexp.MustCompile(`(?m)^\| .` + task.Name + `\b.*\| (.*) \|$`).FindSubmatch(manual)
		require.NotNil(t, row, task.Name)
		var want []string
		for _, m := range task.metrics() {
			want = append(want, "`"+m.Name+"`")
		}
		require.ElementsMatch(t, want, regexp.MustCompile("`[^`]+`").FindAllString(string(row[1]), -1), task.Name)
	}
}

func TestOnlyAMetricsOwnSpellingIsFound(t *testing.T) {
	ranking := TaskNamed(Ranking)
	for name, want := range map[string]bool{
		"ndcg@7": true, "mrr": true, "ndcg": false, "ndcg@": false, "ndcg@0": false, "ndcg@-1": false, "ndcg@07": false, "ndcg@+7": false, "ndcg@7.0": false, "mrr@7": false, "auc": false,
	} {
		_, found := ranking.Find(name)
		require.Equal(t, want, found, name)
	}
	require.Equal(t, "precision@2 recall@2 f1@2 ndcg@2 hit_rate@2 map mrr ndcg@7", strings.Join(Names(ranking.Chosen([]int{2}, []string{"mrr", "ndcg@7", "ndcg@2", "ndcg@7"})), " "))
}
