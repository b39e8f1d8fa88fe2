package api

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const longestWait = time.Minute

func (s *server) snapshot(c *gin.Context) error {
	wait, err := time.ParseDuration(c.DefaultQuery("wait", "0"))
	if err != nil || wait < 0 {
		return refuse(http.StatusBadRequest, "wait", "wait: must be a duration such as 30s")
	}
	timeout := time.After(min(wait, longestWait))
	for {
		view := s.Catalog.View()
		c.Header("ETag", fmt.Sprintf(`"%s-%d"`, view.Revision.Epoch, view.Revision.Number))
		if !covers(c.GetHeader("If-None-Match"), view.Revision) {
			snapshot, err := view.Snapshot()
			if err != nil {
				return err
			}
			return replyJSON(c, snapshot)
		}
		select {
		case <-view.Superseded:
			continue
		case <-timeout:
		case <-s.Stopping:
		case <-c.Request.Context().Done():
		}
		c.Status(http.StatusNotModified)
		return nil
	}
}

// covers reports whether a client's tag is this revision or a later one, which
// it may have from another node. Its config then never goes backwards.
func covers(tag string, revision store.Revision) bool {
	number, sameEpoch := strings.CutPrefix(bareTag(tag), revision.Epoch+"-")
	held, err := strconv.ParseInt(number, 10, 64)
	return sameEpoch && err == nil && held >= revision.Number
}

// encodingSuffix is what Apache, Caddy and others add to the tag of a reply that they compress.
var encodingSuffix = regexp.MustCompile(`-(gzip|br|zstd|deflate)$`)

// bareTag also takes a tag that a proxy has weakened or marked, or a person left unquoted.
func bareTag(tag string) string {
	return encodingSuffix.ReplaceAllString(strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`), "")
}
