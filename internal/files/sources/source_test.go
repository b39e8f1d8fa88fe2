package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func declared(t *testing.T, text string) ([]Source, error) {
	path := filepath.Join(t.TempDir(), "sources.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return ReadFile(path)
}

func TestABadDeclarationNamesItsFieldAndRepeatsNoSecret(t *testing.T) {
	const database, files = "name: a, type: outcome, kind: mysql, dsn_env: A, query: q, ", "name: a, type: outcome, kind: files, "
	for fields, want := range map[string]string{
		"name: a b":                         "sources[0].name",
		"name: a, type: order":              "`type` must be exposure",
		"name: a, type: alias, kind: mongo": "kind must be",
		"name: a, type: alias, outcome: o":  "`outcome` and `value` are for outcomes",
		"name: a, type: alias, kind: postgres, dsn_env: 'postgres://u:hunter2@h'": "dsn_env must be the name",
		database + "dsn: 'postgres://u:hunter2@h'":                                "sources[0].dsn: is not a known field",
		database + "look_back: 9d":                                                "must take @from",
		database + "look_back: 9":                                                 "look_back",
		database + "timezone: Berlin":                                             "`timezone`: unknown time zone Berlin",
		database + "every: 2d":                                                    "every must be",
		database + "path: p":                                                      "for the kind files",
		database + "time: x}, {" + database:                                       "two sources are named a",
		files + "path: p, look_back: 9d":                                          "always read in full",
		files + "path: 'gs://b'":                                                  "begin with s3://",
		files + "path: 's3://key:hunter2@b/a'":                                    "keys come from",
		files + "path: 's3://b', endpoint: 'https://key:hunter2@h'":               "with no user",
	} {
		_, err := declared(t, "sources: [{"+fields+"}]")
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSecretsAreHiddenInEachSpelling(t *testing.T) {
	var s secrets
	s.add("", "a@b c", "db://u:a%40b+c@h")
	require.Equal(t, "(hidden), (hidden) and (hidden) at (hidden)", s.hide("a@b c, a%40b+c and a@b%20c at db://u:a%40b+c@h"))
}

func TestTheSampleOfIdsIsBoundedAndEven(t *testing.T) {
	var s ids
	for i := range 600_000 { // each of the first 1,000 comes 301 times
		s.add(fmt.Sprint(min(i, 299_999) + (i%1000-299_999)*(i/300_000)))
	}
	frequent := 0
	for _, id := range s.byHash {
		frequent += max(0, min(1, 4-len(id)))
	}
	require.InDelta(t, 300_000>>s.zeros, len(s.byHash), 400)
	require.LessOrEqual(t, len(s.byHash), mostSampled)
	require.InDelta(t, 1000>>s.zeros, frequent, 20)
}
