package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
)

// Session returns a value that stands for a token until it expires. It is signed with the
// token's digest, so every node that has the token honours it, and none that has dropped it.
func Session(token string, expires time.Time) string {
	return seal(sha256.Sum256([]byte(token)), strconv.FormatInt(expires.Unix(), 10))
}

// Resume returns the caller that a session stands for.
func (t *Tokens) Resume(session string, now time.Time) (caller Caller) {
	expiry, _, _ := strings.Cut(session, ".")
	if seconds, err := strconv.ParseInt(expiry, 10, 64); err != nil || now.Unix() >= seconds {
		return caller
	}
	for i, digest := range t.digests {
		if hmac.Equal([]byte(session), []byte(seal(digest, expiry))) {
			caller = t.callers[i]
		}
	}
	return caller
}

func seal(digest [sha256.Size]byte, expiry string) string {
	mac := hmac.New(sha256.New, digest[:])
	mac.Write([]byte("evenhand session until " + expiry))
	return expiry + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
