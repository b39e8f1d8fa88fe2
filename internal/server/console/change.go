package console

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
)

// change runs a write that a form asks for. It holds the write to the version that the page showed.
//
// A second click sends the same form again, and the browser gives up the first request and shows the answer to the second.
// So the write goes on without its request, and one that is refused only because it has just been made is a success.
func (s *console) change(c *gin.Context, key string, write func(context.Context, catalog.Request) error) error {
	ctx, seen, author := context.WithoutCancel(c.Request.Context()), c.PostForm("version"), visitorOf(c).author
	mark := sha256.Sum256([]byte(author + "\n" + c.Request.URL.Path + "\n" + c.Request.PostForm.Encode()))
	request := catalog.Request{Key: key, Author: author, Mark: hex.EncodeToString(mark[:12]), Expect: func(version int) bool { return strconv.Itoa(version) == seen }}
	if err := write(ctx, request); err != nil && !s.Catalog.Repeats(ctx, request) {
		return err
	}
	return nil
}

// done sends the browser to an experiment's page, so that reloading repeats nothing.
func done(c *gin.Context, key, what string) error {
	c.Redirect(http.StatusSeeOther, "/experiments/"+key+"?done="+what)
	return nil
}

// notice says what was just done.
type notice struct {
	Tone, Text string
	// Saved is the address of the form whose typing has been saved, or is empty.
	Saved string
}

func noticeOf(c *gin.Context) *notice {
	what, editor := c.Query("done"), "/experiments/"+c.Param("key")+"/edit"
	for _, a := range actions {
		if a.Name == what {
			return &notice{"ok", a.done, ""}
		}
	}
	return map[string]*notice{
		"create":        {"ok", "Created, as a draft.", "/new"},
		"edit":          {"ok", "Saved.", editor},
		"no-change":     {"ok", "Nothing was changed, since it already was as you saved it.", editor},
		"merge":         {"ok", "Saved. It had changed since that page was opened, and those changes stay in the fields that you did not edit.", editor},
		"edit-restart":  {"ok", "Saved, and restarted in a new phase.", editor},
		"edit-reweight": {"ok", "Saved, and the weights are changed.", editor},
		"metric":        {"ok", "Saved.", libraryAddress(c.Query("saved"))},
		"drop":          {"ok", "Dropped. Its units get the control.", ""},
		"removed":       {"ok", "The metric is removed.", ""},
		"reweight":      {"ok", "The weights are changed.", "/experiments/" + c.Param("key") + "/reweight"},
		"sync":          {"ok", "The source is synced.", ""},
		"refresh":       {"ok", "The report is up to date.", ""},
		"nothing":       {"warn", "Your sign-in had ended, so nothing was done. Do it again if you still mean to.", ""},
	}[what]
}
