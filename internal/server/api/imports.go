package api

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gin-gonic/gin"
	"github.com/spf13/pflag"
	"golang.org/x/sync/semaphore"

	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
)

const (
	// maxUploadBytes bounds the disk that an import takes. Its memory grows with a file's rows.
	maxUploadBytes = 256 << 20
	maxUploadFiles = 10_000
	uploadTime     = time.Hour
)

// uploads takes them one at a time.
var uploads = semaphore.NewWeighted(1)

// importFiles is analyzer import, with the files as parts of the body and the flags as the query.
func (s *server) importFiles(c *gin.Context) error {
	request, err := importRequest(c)
	if err != nil {
		return refuse(http.StatusBadRequest, "", "%v", err)
	}
	controller, ctx := http.NewResponseController(c.Writer), c.Request.Context()
	_, _ = controller.SetReadDeadline(time.Now().Add(uploadTime)), controller.SetWriteDeadline(time.Time{})
	if err := uploads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer uploads.Release(1)
	dir, err := os.MkdirTemp("", "evenhand-import")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	paths, sentAs, err := saveUploads(c, dir)
	if err != nil {
		return err
	}
	view, err := s.Catalog.Refresh(ctx)
	if err != nil {
		return err
	}
	writer := &ledger.Writer{Store: s.Catalog.Store, Warehouse: s.Reporter.Warehouse, Name: "analyzer import --url", Now: s.Now}
	summary, err := importer.Import(ctx, importer.Destination{View: view, Writer: writer, Settle: s.Reporter.Settle}, request, paths...)
	if _, ofStorage := errors.AsType[importer.StorageError](err); ofStorage {
		return err
	} else if err != nil {
		return refuse(http.StatusBadRequest, "", "%s", sentAs.Replace(err.Error()))
	}
	for _, lines := range [][]string{summary.Notes, summary.Warnings} {
		for i, line := range lines {
			lines[i] = sentAs.Replace(line)
		}
	}
	c.PureJSON(http.StatusOK, summary)
	return nil
}

func importRequest(c *gin.Context) (request importer.Request, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	request.Flags(flags)
	for name, values := range c.Request.URL.Query() {
		for _, value := range values {
			if err := flags.Set(name, value); err != nil {
				return request, err
			}
		}
	}
	return request, request.Check()
}

// saveUploads numbers the files: a sender's name for one is only ever text. sentAs puts those names back in messages.
func saveUploads(c *gin.Context, dir string) (paths []string, sentAs *strings.Replacer, err error) {
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, maxUploadBytes)
	parts, err := c.Request.MultipartReader()
	var names []string
	for err == nil && len(paths) <= maxUploadFiles {
		part, next := parts.NextPart()
		if err = next; err == nil {
			path := filepath.Join(dir, strconv.Itoa(len(paths))+".upload")
			paths, names, err = append(paths, path), append(names, path, part.FileName()), saveFile(path, part)
		}
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, ofDisk := errors.AsType[*os.PathError](err)
	switch {
	case tooLarge || err == nil:
		return nil, nil, refuse(http.StatusRequestEntityTooLarge, "", "an upload may have %s in %d files; compress them, or send them in parts", humanize.IBytes(maxUploadBytes), maxUploadFiles)
	case ofDisk:
		return nil, nil, err
	case err != io.EOF || len(paths) == 0: //nolint:errorlint // a body that is cut short gives a wrapped EOF
		return nil, nil, refuse(http.StatusBadRequest, "", "the body must be multipart/form-data, with a file in each part: %v", err)
	}
	return paths, strings.NewReplacer(names...), nil
}

func saveFile(path string, content io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
