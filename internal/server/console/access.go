package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

const (
	sessionCookie = "evenhand_session"
	nameCookie    = "evenhand_name"

	maxFormBytes   = 16 << 20
	maxSignInBytes = 64 << 10

	visitorKey = "visitor"
)

// visitor is who asked for a page.
type visitor struct {
	access.Caller
	// author is for history.
	author string
	// SignedIn is set for one who can sign out.
	SignedIn bool
}

func (v visitor) CanRead() bool       { return v.May(access.Read) }
func (v visitor) CanChange() bool     { return v.May(access.Change) }
func (v visitor) CanAdminister() bool { return v.May(access.Administer) }

// Mark tells visitors apart, in a browser's tab that several use in turn. It is empty for one who is not let in.
func (v visitor) Mark() string {
	if !v.CanRead() {
		return ""
	}
	return v.author
}

func visitorOf(c *gin.Context) visitor {
	v, _ := c.Value(visitorKey).(visitor)
	return v
}

// guard comes before every route, the sign-in too.
func (s *console) guard(c *gin.Context) error {
	c.Header("Content-Security-Policy", policy)
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Referrer-Policy", "same-origin")
	c.Header("Cache-Control", "no-store")
	caller, err := s.Gate.Admit(c.Request)
	if err == nil { // a browser also sends the cookie for a page on another port, or under a sibling domain
		err = access.SameOrigin(c.Request)
	}
	if err != nil {
		return &problem{status: http.StatusForbidden, Message: err.Error()}
	}
	v, claimed := visitor{Caller: caller}, c.GetHeader("Evenhand-Author")
	// A proxy in front may add a token of its own, which must not hide the cookie.
	if session, none := c.Cookie(sessionCookie); none == nil && caller.Role == "" {
		resumed, err := s.sessions.Resume(c.Request.Context(), session)
		if err != nil {
			return err
		}
		v.Caller, v.SignedIn = cmp.Or(resumed, caller), resumed.Role != ""
		claimed, _ = c.Cookie(nameCookie)
	}
	v.author = v.Signs(event.SegmentValue(claimed))
	c.Set(visitorKey, v)
	return nil
}

// refuseForeignLink comes before a page that queries the warehouse.
func refuseForeignLink(c *gin.Context) error {
	if err := access.NoForeignLink(c.Request); err != nil {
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

func (s *console) require(permission access.Permission) gin.HandlerFunc {
	return s.handle(func(c *gin.Context) error {
		v, posted := visitorOf(c), c.Request.Method != http.MethodGet
		switch {
		case v.May(permission):
			return readForm(c, maxFormBytes)
		case v.CanRead() && posted:
			return &problem{status: http.StatusForbidden, Message: "Nothing was done: " + v.Lacks(permission) + "."}
		case v.CanRead():
			return &problem{status: http.StatusForbidden, Message: "This page is not for you: " + v.Lacks(permission) + "."}
		}
		form := signInForm{Next: addressOf(c), Dropped: posted && c.FullPath() != "/sign-out"}
		return s.askForToken(c, v.Caller, form)
	})
}

// addressOf returns where the page that answers a request can be had again, without posting anything.
func addressOf(c *gin.Context) string {
	switch route := c.FullPath(); {
	case c.Request.Method == http.MethodGet:
		return c.Request.URL.RequestURI()
	case slices.Contains([]string{"/new", "/library", "/sign-in", "/experiments/:key/edit", "/experiments/:key/reweight"}, route):
		return c.Request.URL.EscapedPath()
	case c.Param("key") != "":
		return "/experiments/" + url.PathEscape(c.Param("key"))
	case strings.HasPrefix(route, "/library"):
		return "/library"
	case strings.HasPrefix(route, "/sources"):
		return "/sources"
	}
	return "/"
}

type signInForm struct {
	Next, Name, Error string
	// Dropped is set where a form was posted, and nothing came of it.
	Dropped bool
	// AsksName is set where tokens have no names of their own.
	AsksName bool
}

func (s *console) askForToken(c *gin.Context, caller access.Caller, form signInForm) error {
	c.Abort()
	refusal := &problem{status: http.StatusUnauthorized}
	if caller != (access.Caller{}) {
		refusal.status, form.Error = http.StatusForbidden, "The console is closed to you: "+caller.Lacks(access.Read)+"."
	} else {
		c.Header("WWW-Authenticate", "Bearer")
	}
	form.AsksName = !s.Gate.HasUsers()
	return s.show(c, "sign-in", page{Title: "Sign in", Problem: refusal, Data: form})
}

// ownPage matches the console's addresses, so that signing in leads to no other site.
var ownPage = regexp.MustCompile(`^/(new|library|results|sources|experiments(/[a-z0-9][a-z0-9_.-]*)+)?(\?[!-~]*)?$`)

func (s *console) showSignIn(c *gin.Context) error {
	if v := visitorOf(c); !v.CanRead() {
		return s.askForToken(c, v.Caller, signInForm{Next: "/"})
	}
	c.Redirect(http.StatusSeeOther, "/")
	return nil
}

func (s *console) signIn(c *gin.Context) error {
	if err := readForm(c, maxSignInBytes); err != nil {
		return err
	}
	form := signInForm{
		Next: c.PostForm("next"), Name: event.SegmentValue(strings.TrimSpace(c.PostForm("name"))), Dropped: c.PostForm("dropped") != "",
		Error: "That is not a token of this service.",
	}
	if !ownPage.MatchString(form.Next) {
		form.Next = "/"
	}
	// One who is known by a header, or needs no token, has nothing to sign in with.
	if token, caller := strings.TrimSpace(c.PostForm("token")), visitorOf(c).Caller; !s.Gate.Open() && (token != "" || !caller.May(access.Read)) {
		if token != "" {
			caller = s.Gate.Identify(token)
		}
		if !caller.May(access.Read) {
			return s.askForToken(c, caller, form)
		}
		session, err := s.sessions.Begin(c.Request.Context(), token)
		if err != nil {
			return err
		}
		setCookies(c, session, form.Name, access.SessionLength)
	}
	if form.Dropped && !strings.Contains(form.Next, "?") {
		form.Next += "?done=nothing"
	}
	c.Redirect(http.StatusSeeOther, form.Next)
	return nil
}

func (s *console) signOut(c *gin.Context) error {
	if session, none := c.Cookie(sessionCookie); none == nil {
		if err := s.sessions.End(context.WithoutCancel(c.Request.Context()), session); err != nil {
			return fmt.Errorf("you are still signed in: %w", err)
		}
	}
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
