package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

// require admits the callers that have a permission.
func (s *server) require(permission access.Permission) gin.HandlerFunc {
	return s.handle(func(c *gin.Context) error { return s.admit(c, permission) })
}

func (s *server) admit(c *gin.Context, permission access.Permission) error {
	caller, err := s.Gate.Admit(c.Request)
	return refusalOf(c, caller, err, permission)
}

// refusalOf returns the refusal, if any, for what the Gate said of a caller.
func refusalOf(c *gin.Context, caller access.Caller, err error, permission access.Permission) error {
	switch {
	case err != nil:
		return refuse(http.StatusForbidden, "", "%v", err)
	case caller == access.Caller{}:
		c.Header("WWW-Authenticate", "Bearer")
		return refuse(http.StatusUnauthorized, "", "send a valid token as Authorization: Bearer TOKEN")
	case !caller.May(permission):
		return refuse(http.StatusForbidden, "", "%s", caller.Lacks(permission))
	}
	return nil
}

// refuseForeignLink comes before a GET that does more than read what is stored.
func refuseForeignLink(c *gin.Context) error {
	if err := access.NoForeignLink(c.Request); err != nil {
		return refuse(http.StatusForbidden, "", "%v", err)
	}
	return nil
}

// author is who history names.
func (s *server) author(c *gin.Context) string {
	caller, _ := s.Gate.Admit(c.Request) // require has admitted it
	return caller.Signs(event.SegmentValue(c.GetHeader("Evenhand-Author")))
}
