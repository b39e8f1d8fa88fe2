package analyzer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/pflag"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

// upload has a service import the files.
type upload struct {
	url, token string
	// query has the importer's flags as they were given.
	query url.Values
}

// forwarded is a flag whose values are also noted in a query.
type forwarded struct {
	pflag.Value
	name  string
	query url.Values
}

func (f forwarded) Set(text string) error {
	f.query.Add(f.name, text)
	return f.Value.Set(text)
}

// forward is for the flags that there are so far.
func (u *upload) forward(flags *pflag.FlagSet) {
	u.query = url.Values{}
	flags.VisitAll(func(f *pflag.Flag) { f.Value = forwarded{f.Value, f.Name, u.query} })
}

func (u *upload) send(ctx context.Context, paths []string) (*importer.Summary, error) {
	service, err := remote.New(u.url, access.FirstToken([]string{u.token}), http.DefaultClient)
	if err != nil {
		return nil, err
	}
	body, sending := io.Pipe()
	defer body.Close()
	parts := multipart.NewWriter(sending)
	go func() { sending.CloseWithError(writeParts(parts, paths)) }()
	reply, err := service.Send(ctx, http.MethodPost, "/v1/imports?"+u.query.Encode(), body, "Content-Type", parts.FormDataContentType())
	if err != nil {
		return nil, err
	}
	summary := new(importer.Summary)
	if err := json.Unmarshal(reply.Body, summary); err != nil {
		return nil, fmt.Errorf("--url does not answer like an Evenhand service: %w", err)
	}
	return summary, nil
}

func writeParts(parts *multipart.Writer, paths []string) error {
	for _, path := range paths {
		if err := writePart(parts, path); err != nil {
			return err
		}
	}
	return parts.Close()
}

func writePart(parts *multipart.Writer, path string) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	part, err := parts.CreateFormFile("file", path)
	if err == nil {
		_, err = io.Copy(part, file)
	}
	return err
}
