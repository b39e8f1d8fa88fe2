package table

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress is the bar of one pass. A nil one shows nothing.
type progress struct {
	out   io.Writer
	label string
	bar   *progressbar.ProgressBar
}

func newProgress(out io.Writer, label string) *progress {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &progress{out: out, label: label}
}

func (p *progress) start(total int64) {
	if p != nil {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(p.label),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), countIfUnknown(total))
	}
}

// countIfUnknown shows how far a pass has come where its end is not known.
func countIfUnknown(total int64) progressbar.Option {
	if total < 0 {
		return progressbar.OptionShowCount()
	}
	return func(*progressbar.ProgressBar) {}
}

func (p *progress) advance(steps int) {
	if p != nil {
		_ = p.bar.Add(steps) // a bar that cannot be drawn stops nothing
	}
}

// follow moves the bar as r is read.
func (p *progress) follow(r io.Reader, size int64) io.Reader {
	if p == nil {
		return r
	}
	p.start(size)
	return io.TeeReader(r, p)
}

func (p *progress) Write(read []byte) (int, error) {
	p.advance(len(read))
	return len(read), nil
}

func (p *progress) finish() {
	if p != nil && p.bar != nil {
		_ = p.bar.Finish()
	}
}
