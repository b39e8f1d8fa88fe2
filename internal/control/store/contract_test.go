package store_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

// opener opens one store again and again, as several processes would.
type opener func() store.Store

func closedLater(t *testing.T) func(store.Store, error) store.Store {
	return func(s store.Store, err error) store.Store {
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		return s
	}
}

// redisKinds start each kind of Redis, and return its URL. The long tests add a cluster and a Sentinel.
var redisKinds = map[string]func(testing.TB) string{
	"redis": func(t testing.TB) string { return local.StartRedis(t).URL },
}

func eachStore(t *testing.T, test func(*testing.T, opener)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "a store?#%.db")
		test(t, func() store.Store { return closedLater(t)(store.OpenSQLite(t.Context(), path)) })
	})
	for kind, start := range redisKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			address := start(t)
			test(t, func() store.Store { return closedLater(t)(store.OpenRedis(address)) })
		})
	}
}

func write(token, key, document string) store.Write {
	return store.Write{Token: token, Key: key, Experiment: []byte(document), History: []byte("set " + document)}
}

// A release refuses a later format than its own by these two marks.
func TestAStoreOfFormatOneRisesToTheLatest(t *testing.T) {
	t.Run("SQLite, as it opens", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "store.db")
		closedLater(t)(store.OpenSQLite(t.Context(), path))
		db, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		defer db.Close()
		_, err = db.ExecContext(t.Context(), "PRAGMA user_version = 1")
		require.NoError(t, err)

		closedLater(t)(store.OpenSQLite(t.Context(), path))
		var version int
		require.NoError(t, db.QueryRowContext(t.Context(), "PRAGMA user_version").Scan(&version))
		require.Equal(t, 3, version)
	})
	t.Run("Redis, at the first write", func(t *testing.T) {
		server := local.StartRedis(t)
		s := closedLater(t)(store.OpenRedis(server.URL))
		base, err := s.Revision(t.Context())
		require.NoError(t, err)
		require.NoError(t, server.Client.HSet(t.Context(), "{evenhand}:revision", "format", 1).Err())

		require.NoError(t, s.Commit(t.Context(), base, write("t1", "a", "1")))
		require.Equal(t, "3", server.Client.HGet(t.Context(), "{evenhand}:revision", "format").Val())
	})
}

func TestCommit(t *testing.T) {
	eachStore(t, func(t *testing.T, open opener) {
		s, ctx := open(), t.Context()
		empty, err := s.Revision(ctx)
		require.NoError(t, err)
		require.NotEmpty(t, empty.Epoch)
		first := store.Revision{Epoch: empty.Epoch, Number: 1, Token: "t1"}

		require.NoError(t, s.Commit(ctx, empty, write("t1", "a", "1")))
		require.ErrorIs(t, s.Commit(ctx, empty, write("t2", "b", "2")), store.ErrStale)
		require.ErrorIs(t, s.Commit(ctx, store.Revision{Epoch: "other", Number: 1, Token: "t1"}, write("t3", "b", "2")), store.ErrStale)
		require.NoError(t, s.Commit(ctx, first, write("t4", "a", "3")))
		require.NoError(t, s.Commit(ctx, empty, write("t1", "a", "1")), "a repeat succeeds and changes nothing")

		revision, experiments, err := open().Load(ctx)
		require.NoError(t, err)
		require.Equal(t, store.Revision{Epoch: empty.Epoch, Number: 2, Token: "t4"}, revision)
		require.Equal(t, map[string][]byte{"a": []byte("3")}, experiments)
		history, err := s.History(ctx, "a")
		require.NoError(t, err)
		require.Equal(t, [][]byte{[]byte("set 1"), []byte("set 3")}, history)

		require.NoError(t, s.EndEpoch(ctx, "another"))
		require.NoError(t, s.Commit(ctx, revision, write("t5", "a", "4")))
		require.NoError(t, s.EndEpoch(ctx, revision.Epoch))
		renewed, err := s.Revision(ctx)
		require.NoError(t, err)
		require.NotEqual(t, revision.Epoch, renewed.Epoch)
	})
}

func TestRacingWritersLoseNoUpdate(t *testing.T) {
	eachStore(t, func(t *testing.T, open opener) {
		var writers sync.WaitGroup
		for writer := range 4 {
			s := open()
			writers.Go(func() {
				for done := 0; done < 10; {
					revision, experiments, err := s.Load(t.Context())
					count, _ := strconv.Atoi(string(experiments["counter"]))
					if err == nil {
						err = s.Commit(t.Context(), revision, write(strconv.Itoa(writer*100+done), "counter", strconv.Itoa(count+1)))
					}
					if !errors.Is(err, store.ErrStale) {
						assert.NoError(t, err)
						done++
					}
				}
			})
		}
		writers.Wait()
		_, experiments, err := open().Load(t.Context())
		require.NoError(t, err)
		require.Equal(t, "40", string(experiments["counter"]))
	})
}

func TestFirstClaimWins(t *testing.T) {
	eachStore(t, func(t *testing.T, open opener) {
		earlier, err := open().Claim(t.Context(), []store.Claim{claim("e/1", "u", ""), claim("e/1", "u", "a"), claim("e/1", "u", "b"), claim("e/2", "u", "c"), claim("e/1", "v", "")})
		require.NoError(t, err)
		require.Equal(t, []string{"", "", "a", "", ""}, earlier)
		earlier, err = open().Claim(t.Context(), []store.Claim{claim("e/1", "u", "b"), claim("e/2", "u", ""), claim("e/1", "v", "")})
		require.NoError(t, err)
		require.Equal(t, []string{"a", "c", ""}, earlier)
		require.NoError(t, open().Forget(t.Context(), "u"))
		earlier, err = open().Claim(t.Context(), []store.Claim{claim("e/1", "u", ""), claim("e/2", "u", "")})
		require.NoError(t, err)
		require.Equal(t, []string{"", ""}, earlier)
	})
}

func TestLease(t *testing.T) {
	eachStore(t, func(t *testing.T, open opener) {
		s := open()
		for i, step := range []struct {
			holder string
			ttl    time.Duration
			held   bool
		}{{"a", time.Hour, true}, {"b", time.Hour, false}, {"b", 0, false}, {"a", time.Hour, true}, {"a", 0, true}, {"b", time.Hour, true}} {
			held, err := s.Lease(t.Context(), "job", step.holder, step.ttl)
			require.NoError(t, err)
			require.Equal(t, step.held, held, "step %d", i)
		}
	})
}

func TestFolders(t *testing.T) {
	eachStore(t, func(t *testing.T, open opener) {
		s, ctx := open(), t.Context()
		for _, put := range [][3]string{{"s", "b", "1"}, {"s", "a", "2"}, {"s", "b", "3"}, {"s", "c", "4"}, {"other", "d", "5"}} {
			require.NoError(t, s.Put(ctx, put[0], put[1], []byte(put[2])))
		}
		require.NoError(t, s.Delete(ctx, "s", "c"))
		names, err := s.Names(ctx, "s")
		require.NoError(t, err)
		require.Equal(t, []string{"a", "b"}, names)
		document, err := s.Get(ctx, "s", "b")
		require.NoError(t, err)
		require.Equal(t, "3", string(document))
		_, err = s.Get(ctx, "s", "c")
		require.ErrorIs(t, err, store.ErrNotFound)
	})
}

func TestSwapLosesNoUpdate(t *testing.T) {
	eachStore(t, func(t *testing.T, open opener) {
		s, ctx := open(), t.Context()
		require.ErrorIs(t, s.Swap(ctx, "s", "a", []byte("1"), []byte("2")), store.ErrStale)
		require.NoError(t, s.Swap(ctx, "s", "a", nil, []byte("[]")))
		require.ErrorIs(t, s.Swap(ctx, "s", "a", nil, []byte("2")), store.ErrStale)
		var writers errgroup.Group
		for i := range 20 {
			writers.Go(func() error {
				return store.UpdateJSON(ctx, s, "s", "a", func(list *[]int) error { *list = append(*list, i); return nil })
			})
		}
		require.NoError(t, writers.Wait())
		list, err := store.GetJSON[[]int](ctx, s, "s", "a")
		require.NoError(t, err)
		require.Len(t, list, 20)
	})
}

func TestSQLiteFromALaterReleaseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), "PRAGMA user_version = 99")
	require.NoError(t, errors.Join(err, db.Close()))
	_, err = store.OpenSQLite(t.Context(), path)
	require.ErrorContains(t, err, "schema version 99")
}

func claim(scope, unit, variant string) store.Claim {
	return store.Claim{Scope: scope, Unit: unit, Variant: variant}
}
