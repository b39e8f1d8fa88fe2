package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

// require admits callers of a level or above.
func (s *server) require(level access.Level) gin.HandlerFunc {
	return s.handle(func(c *gin.Context) error {
		if s.Tokens.Open() {
			if err := access.Local(c.Request); err != nil {
				return refuse(http.StatusForbidden, "", "%v", err)
			}
			return nil
		}
		switch caller := s.Tokens.Identify(access.Presented(c.Request)); {
		case caller.Level == access.Nobody:
			c.Header("WWW-Authenticate", "Bearer")
			return refuse(http.StatusUnauthorized, "", "send a valid token as Authorization: Bearer TOKEN")
		case caller.Level < level:
			return refuse(http.StatusForbidden, "", "this route needs an admin token")
		}
		return nil
	})
}

// author is who history names: what the caller claims, and the token that vouches for it.
func (s *server) author(c *gin.Context) string {
	return s.Tokens.Identify(access.Presented(c.Request)).Signs(event.SegmentValue(c.GetHeader("Evenhand-Author")))
}
