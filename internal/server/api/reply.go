package api

import (
	"bufio"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"
)

var jsonContentType = []string{"application/json; charset=utf-8"}

// date is the Date header of one second. net/http would format it for every reply.
type date struct {
	second int64
	header []string
}

var lastDate atomic.Pointer[date]

func dateHeader(now time.Time) []string {
	d := lastDate.Load()
	if d == nil || d.second != now.Unix() {
		d = &date{now.Unix(), []string{now.UTC().Format(http.TimeFormat)}}
		lastDate.Store(d)
	}
	return d.header
}

func replyJSON(c *gin.Context, body []byte) error {
	header := c.Writer.Header()
	header["Date"] = dateHeader(time.Now())
	if header["Content-Type"] = jsonContentType; len(body) > 2048 { // net/http would send it in chunks
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	sent(c, body)
	return nil
}

// replyChunkBytes is how much of a long reply is held at a time.
const replyChunkBytes = 256 << 10

// sent reports whether the client is still there. One that has gone needs no error.
func sent(c *gin.Context, part []byte) bool {
	_, err := c.Writer.Write(part)
	return err == nil
}

// replyList answers with an object whose one member is a list, and holds one item of it at a time.
func replyList[T any](c *gin.Context, name string, items iter.Seq[T]) error {
	c.Writer.Header()["Content-Type"] = jsonContentType
	out := bufio.NewWriterSize(c.Writer, replyChunkBytes)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	fmt.Fprintf(out, "{%q:[", name)
	separator := ""
	for item := range items {
		if fmt.Fprint(out, separator); encoder.Encode(item) != nil {
			break // the client has gone
		}
		separator = ","
	}
	fmt.Fprintln(out, "]}")
	_ = out.Flush()
	return nil
}
