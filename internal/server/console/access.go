package console

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

const (
	sessionCookie = "evenhand_session"
	nameCookie    = "evenhand_name"
	sessionLength = 12 * time.Hour

	maxFormBytes   = 16 << 20
	maxSignInBytes = 64 << 10

	// Keys of a request's context.
	signedIn = "signedIn"
	author   = "author"
)

// guard comes before every route, the sign-in too.
func (s *console) guard(c *gin.Context) error {
	c.Header("Content-Security-Policy", policy)
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Referrer-Policy", "same-origin")
	c.Header("Cache-Control", "no-store")
	var err error
	if s.Tokens.Open() {
		err = access.Local(c.Request)
	} else if c.Request.Method != http.MethodGet {
		err = access.SameOrigin(c.Request)
	}
	if err != nil {
		return &problem{status: http.StatusForbidden, Message: err.Error()}
	}
	return nil
}

func readForm(c *gin.Context, limit int64) error {
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, limit)
	if err := c.Request.ParseForm(); err != nil {
		return &problem{status: http.StatusBadRequest, Message: "The form cannot be read: " + err.Error()}
	}
	return nil
}

func (s *console) requireAdmin(c *gin.Context) error {
	token, claimed := access.Presented(c.Request), c.GetHeader("Evenhand-Author")
	caller := s.Tokens.Identify(token)
	// A proxy in front may add a token of its own, which must not hide the cookie.
	if session, err := c.Cookie(sessionCookie); err == nil && caller.Level == access.Nobody {
		caller = s.Tokens.Resume(session, s.Now())
		claimed, _ = c.Cookie(nameCookie)
		c.Set(signedIn, caller.Level == access.Admin)
	}
	if !s.Tokens.Open() && caller.Level != access.Admin {
		next := c.Request.URL.RequestURI()
		if c.Request.Method != http.MethodGet {
			next = "/"
		}
		return s.askForToken(c, caller, signInForm{Next: next})
	}
	c.Set(author, caller.Signs(event.SegmentValue(claimed)))
	return readForm(c, maxFormBytes)
}

type signInForm struct{ Next, Name, Error string }

func (s *console) askForToken(c *gin.Context, caller access.Caller, form signInForm) error {
	c.Abort()
	refusal := &problem{status: http.StatusUnauthorized}
	if caller.Level == access.SDK {
		refusal.status, form.Error = http.StatusForbidden, "That is an SDK token. The console needs an admin token."
	} else {
		c.Header("WWW-Authenticate", "Bearer")
	}
	return s.show(c, "sign-in", page{Title: "Sign in", Problem: refusal, Data: form})
}

// ownPage matches the console's addresses, so that signing in leads to no other site.
var ownPage = regexp.MustCompile(`^/(new|experiments(/[a-z0-9][a-z0-9_.-]*)+)?(\?[!-~]*)?$`)

func (s *console) signIn(c *gin.Context) error {
	if err := readForm(c, maxSignInBytes); err != nil {
		return err
	}
	form := signInForm{Next: c.PostForm("next"), Name: event.SegmentValue(strings.TrimSpace(c.PostForm("name"))), Error: "That is not an admin token of this service."}
	if !ownPage.MatchString(form.Next) {
		form.Next = "/"
	}
	if !s.Tokens.Open() {
		token := cmp.Or(strings.TrimSpace(c.PostForm("token")), access.Presented(c.Request))
		if caller := s.Tokens.Identify(token); caller.Level != access.Admin {
			return s.askForToken(c, caller, form)
		}
		setCookies(c, access.Session(token, s.Now().Add(sessionLength)), form.Name, sessionLength)
	}
	c.Redirect(http.StatusSeeOther, form.Next)
	return nil
}

func (s *console) signOut(c *gin.Context) error {
	setCookies(c, "", "", -time.Second)
	c.Redirect(http.StatusSeeOther, "/")
	return nil
}

func setCookies(c *gin.Context, session, name string, life time.Duration) {
	c.SetSameSite(http.SameSiteLaxMode) // not Strict, so that a link in a digest opens the report
	c.SetCookie(sessionCookie, session, int(life.Seconds()), "/", "", overTLS(c), true)
	c.SetCookie(nameCookie, name, int(life.Seconds()), "/", "", overTLS(c), true)
}

func overTLS(c *gin.Context) bool {
	return c.Request.TLS != nil || strings.HasPrefix(c.GetHeader("X-Forwarded-Proto"), "https")
}
