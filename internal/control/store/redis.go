package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// The keys that a commit touches share a hash tag, so that one script can reach
// them in a Redis Cluster. The others spread over its nodes.
const (
	revisionKey    = "{evenhand}:revision"
	experimentsKey = "{evenhand}:experiments"
	historyPrefix  = "{evenhand}:history:"
	commitPrefix   = "{evenhand}:commit:"
	stickyPrefix   = "evenhand:sticky:"
	folderPrefix   = "evenhand:shelf:"
	leasePrefix    = "evenhand:lease:"
	changesChannel = "evenhand:changes"
)

type redisStore struct{ client redis.UniversalClient }

// quiet keeps the client's own complaints out of the log: callers get its errors, and report them once.
type quiet struct{}

func (quiet) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

func init() { redis.SetLogger(quiet{}) }

// OpenRedis takes a redis:// or rediss:// URL. With +sentinel or +cluster after
// the scheme, it names Sentinels or a Cluster. It does not wait for the server.
func OpenRedis(address string) (Store, error) {
	client, err := newRedisClient(address)
	if err != nil {
		if mayMisplacePassword(address) {
			err = errors.New("it is not a URL; percent-encode any / ? # or @ in a password") // the cause may quote the password
		}
		return nil, fmt.Errorf("--redis must be like redis://host:6379, redis+sentinel://host:26379?master_name=NAME or redis+cluster://host:6379: %w", err)
	}
	return redisStore{client}, nil
}

// mayMisplacePassword reports whether a parser may take part of a password for something else, and so quote it.
func mayMisplacePassword(address string) bool {
	parsed, err := url.Parse(address)
	return err != nil || strings.Contains(parsed.Opaque+parsed.Path+parsed.RawQuery+parsed.Fragment, "@")
}

// evicted is certain, because a write always leaves an experiment, none is ever deleted, and Redis evicts whole keys.
const evicted = "Redis has lost the key " + experimentsKey + ". Set maxmemory-policy noeviction and restore it; or delete " + revisionKey +
	" to start afresh, and each node keeps its last definitions aside"

// readScript starts an empty Redis on the epoch ARGV[1], and returns the revision and, if asked, every experiment.
var readScript = redis.NewScript(`
	if redis.call('EXISTS', KEYS[1]) == 0 then
		redis.call('HSET', KEYS[1], 'format', ARGV[2], 'epoch', ARGV[1], 'number', '0', 'token', '')
	end
	local reply = redis.call('HMGET', KEYS[1], 'format', 'epoch', 'number', 'token')
	if reply[3] ~= '0' and redis.call('EXISTS', KEYS[2]) == 0 then return redis.error_reply('EVICTED ` + evicted + `') end
	if ARGV[3] == 'all' then
		for _, part in ipairs(redis.call('HGETALL', KEYS[2])) do table.insert(reply, part) end
	end
	return reply`)

func (s redisStore) read(ctx context.Context, what string) (Revision, map[string][]byte, error) {
	keys := []string{revisionKey, experimentsKey}
	reply, err := readScript.Run(ctx, s.client, keys, newEpoch(), latestFormat, what).StringSlice()
	if err != nil {
		return Revision{}, nil, err
	}
	if format, err := strconv.Atoi(reply[0]); err != nil || format > latestFormat {
		return Revision{}, nil, fmt.Errorf("the keys in Redis have format %s, and this release knows up to %d; upgrade it", reply[0], latestFormat)
	}
	number, err := strconv.ParseInt(reply[2], 10, 64)
	experiments := map[string][]byte{}
	for pair := range slices.Chunk(reply[4:], 2) {
		experiments[pair[0]] = []byte(pair[1])
	}
	return Revision{Epoch: reply[1], Number: number, Token: reply[3]}, experiments, err
}

func newEpoch() string { return strings.ToLower(rand.Text()[:16]) }

func (s redisStore) Revision(ctx context.Context) (Revision, error) {
	revision, _, err := s.read(ctx, "revision")
	return revision, err
}

func (s redisStore) Load(ctx context.Context) (Revision, map[string][]byte, error) {
	return s.read(ctx, "all")
}

var commitScript = redis.NewScript(`
	if redis.call('EXISTS', KEYS[4]) == 1 then return 1 end
	local at = redis.call('HMGET', KEYS[1], 'epoch', 'number', 'token', 'format')
	if at[1] ~= ARGV[1] or at[2] ~= ARGV[2] or at[3] ~= ARGV[3] then return 0 end
	if at[2] ~= '0' and redis.call('EXISTS', KEYS[2]) == 0 then return 0 end
	redis.call('HSET', KEYS[2], ARGV[5], ARGV[6])
	if ARGV[7] ~= '' then redis.call('RPUSH', KEYS[3], ARGV[7]) end
	redis.call('HINCRBY', KEYS[1], 'number', 1)
	redis.call('HSET', KEYS[1], 'token', ARGV[4], 'format', math.max(tonumber(at[4]), tonumber(ARGV[8])))
	redis.call('SET', KEYS[4], '', 'EX', 3600)
	return 1`)

func (s redisStore) Commit(ctx context.Context, base Revision, w Write) error {
	applied, err := commitScript.Run(ctx, s.client, []string{revisionKey, experimentsKey, historyPrefix + w.Key, commitPrefix + w.Token},
		base.Epoch, base.Number, base.Token, w.Token, w.Key, w.Experiment, w.History, latestFormat).Bool()
	if err != nil {
		return err
	}
	if !applied {
		return ErrStale
	}
	s.client.Publish(ctx, changesChannel, "") // only a nudge: polling catches what it misses
	return nil
}

var epochScript = redis.NewScript(`
	if redis.call('HGET', KEYS[1], 'epoch') == ARGV[1] then redis.call('HSET', KEYS[1], 'epoch', ARGV[2]) end
	return 1`)

func (s redisStore) EndEpoch(ctx context.Context, epoch string) error {
	return epochScript.Run(ctx, s.client, []string{revisionKey}, epoch, newEpoch()).Err()
}

func (s redisStore) Watch(ctx context.Context, changed func()) {
	subscription := s.client.Subscribe(ctx, changesChannel)
	defer subscription.Close()
	for messages := subscription.Channel(); ; {
		select {
		case <-ctx.Done():
			return
		case <-messages:
			changed()
		}
	}
}

func (s redisStore) History(ctx context.Context, key string) (entries [][]byte, err error) {
	err = s.client.LRange(ctx, historyPrefix+key, 0, -1).ScanSlice(&entries)
	return entries, err
}

func (s redisStore) Claim(ctx context.Context, claims []Claim) ([]string, error) {
	pipe := s.client.Pipeline()
	wrote, read := make([]*redis.BoolCmd, len(claims)), make([]*redis.SliceCmd, len(claims))
	for i, c := range claims {
		if c.Variant != "" {
			wrote[i] = pipe.HSetNX(ctx, stickyPrefix+c.Unit, c.Scope, c.Variant)
		}
		read[i] = pipe.HMGet(ctx, stickyPrefix+c.Unit, c.Scope)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	earlier := make([]string, len(claims))
	for i := range claims {
		if wrote[i] == nil || !wrote[i].Val() {
			earlier[i], _ = read[i].Val()[0].(string)
		}
	}
	return earlier, nil
}

func (s redisStore) Forget(ctx context.Context, unit string) error {
	return s.client.Del(ctx, stickyPrefix+unit).Err()
}

func (s redisStore) Put(ctx context.Context, folder, name string, document []byte) error {
	return s.client.HSet(ctx, folderPrefix+folder, name, document).Err()
}

// The client may send a script again after a lost reply, and then finds its own document.
var swapScript = redis.NewScript(`
	local stored = redis.call('HGET', KEYS[1], ARGV[1]) or ''
	if stored ~= ARGV[2] and stored ~= ARGV[3] then return 0 end
	redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
	return 1`)

func (s redisStore) Swap(ctx context.Context, folder, name string, old, document []byte) error {
	swapped, err := swapScript.Run(ctx, s.client, []string{folderPrefix + folder}, name, old, document).Bool()
	if err == nil && !swapped {
		return ErrStale
	}
	return err
}

func (s redisStore) Get(ctx context.Context, folder, name string) ([]byte, error) {
	document, err := s.client.HGet(ctx, folderPrefix+folder, name).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, ErrNotFound
	}
	return document, err
}

func (s redisStore) Names(ctx context.Context, folder string) ([]string, error) {
	names, err := s.client.HKeys(ctx, folderPrefix+folder).Result()
	slices.Sort(names)
	return names, err
}

func (s redisStore) Delete(ctx context.Context, folder, name string) error {
	return s.client.HDel(ctx, folderPrefix+folder, name).Err()
}

var leaseScript = redis.NewScript(`
	local holder = redis.call('GET', KEYS[1])
	if holder and holder ~= ARGV[1] then return 0 end
	if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
	return 1`)

func (s redisStore) Lease(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	return leaseScript.Run(ctx, s.client, []string{leasePrefix + name}, holder, ttl.Milliseconds()).Bool()
}

func (s redisStore) Close() error { return s.client.Close() }
