// Package progress shows how far a long job has come.
package progress

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Bar is that of one job. A nil one shows nothing.
type Bar struct {
	out   io.Writer
	label string
	bar   *progressbar.ProgressBar
}

// New returns nil unless out is a terminal.
func New(out io.Writer, label string) *Bar {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Bar{out: out, label: label}
}

// Start takes the number of steps, or -1 if that is not known.
func (p *Bar) Start(total int64) {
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

// Advance moves it on.
func (p *Bar) Advance(steps int) {
	if p != nil {
		_ = p.bar.Add(steps) // a bar that cannot be drawn stops nothing
	}
}

// Follow moves the bar as r is read.
func (p *Bar) Follow(r io.Reader, size int64) io.Reader {
	if p == nil {
		return r
	}
	p.Start(size)
	return io.TeeReader(r, p)
}

func (p *Bar) Write(read []byte) (int, error) {
	p.Advance(len(read))
	return len(read), nil
}

// Finish clears it.
func (p *Bar) Finish() {
	if p != nil && p.bar != nil {
		_ = p.bar.Finish()
	}
}
