package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const (
	// SessionLength is how long a sign-in lasts.
	SessionLength = 12 * time.Hour
	sessionFolder = "sessions"
)

// Sessions keeps sign-ins in the store, so that one which ends has ended on every node.
// A session is its expiry and a secret. The store holds neither that secret nor a token's digest.
type Sessions struct {
	Gate  *Gate
	Store store.Store
	Now   func() time.Time
}

// Begin signs in with a token that the Gate knows. It also clears away the sign-ins that have expired.
func (s Sessions) Begin(ctx context.Context, token string) (session string, err error) {
	names, err := s.Store.Names(ctx, sessionFolder)
	for _, name := range names {
		if err == nil && s.expired(name) {
			err = s.Store.Delete(ctx, sessionFolder, name)
		}
	}
	if err != nil {
		return "", err
	}
	session = fmt.Sprintf("%d.%s", s.Now().Add(SessionLength).Unix(), rand.Text())
	return session, s.Store.Put(ctx, sessionFolder, storedName(session), seal(session, sha256.Sum256([]byte(token))))
}

// Resume returns the caller of a session, as the Gate now knows its token: nobody, once that has been removed.
func (s Sessions) Resume(ctx context.Context, session string) (Caller, error) {
	if s.expired(session) {
		return Caller{}, nil
	}
	sealed, err := s.Store.Get(ctx, sessionFolder, storedName(session))
	if errors.Is(err, store.ErrNotFound) {
		return Caller{}, nil
	} else if err != nil {
		return Caller{}, fmt.Errorf("check the sign-in: %w", err)
	}
	among := func(callers map[digest]Caller) Caller {
		for token, caller := range callers {
			if hmac.Equal(sealed, seal(session, token)) {
				return caller
			}
		}
		return Caller{}
	}
	if caller := among(s.Gate.flagged); caller.Role != "" || s.Gate.users == nil {
		return caller, nil
	}
	return s.Gate.users.find(func(u *users) Caller { return among(u.byToken) }), nil
}

// End voids a session.
func (s Sessions) End(ctx context.Context, session string) error {
	return s.Store.Delete(ctx, sessionFolder, storedName(session))
}

// expired takes a session or its stored name.
func (s Sessions) expired(text string) bool {
	expiry, _, _ := strings.Cut(text, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return err != nil || s.Now().Unix() >= seconds
}

func storedName(session string) string {
	expiry, _, _ := strings.Cut(session, ".")
	return fmt.Sprintf("%.20s.%x", expiry, sha256.Sum256([]byte(session)))
}

func seal(session string, token digest) []byte {
	mac := hmac.New(sha256.New, []byte(session))
	mac.Write(token[:])
	return hex.AppendEncode(nil, mac.Sum(nil))
}
