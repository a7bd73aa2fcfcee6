package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Progress is a bar on standard error. It shows only if that is a terminal.
type Progress struct{ bar *progressbar.ProgressBar }

// NewProgress starts a bar that is full at total. With a total of 0 or less it only shows activity.
func NewProgress(total int64) *Progress {
	if total <= 0 {
		total = -1
	}
	var terminal io.Writer = os.Stderr
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		terminal = io.Discard
	}
	return &Progress{progressbar.NewOptions64(total, progressbar.OptionSetWriter(terminal), progressbar.OptionSetWidth(25),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())}
}

// Show moves the bar to done, with a few words beside it.
func (p *Progress) Show(done int64, text string) {
	p.bar.Describe(text)
	_ = p.bar.Set64(done)
}

// Note writes a line on standard error, above the bar.
func (p *Progress) Note(format string, args ...any) {
	_ = p.bar.Clear()
	fmt.Fprintln(os.Stderr, PrintableLines(fmt.Sprintf(format, args...)))
}

// Close removes the bar.
func (p *Progress) Close() { _ = p.bar.Clear() }

// FileProgress is a reader of a file, and a bar for how much of it has been read.
type FileProgress struct {
	*Progress
	file *os.File
	read atomic.Int64
}

// NewFileProgress starts the bar. For a pipe it only shows activity.
func NewFileProgress(file *os.File) *FileProgress {
	var total int64
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		// Reading runs ahead of the work, and a full bar would vanish before that is done.
		total = info.Size() + 1
	}
	return &FileProgress{Progress: NewProgress(total), file: file}
}

func (p *FileProgress) Read(buffer []byte) (int, error) {
	count, err := p.file.Read(buffer)
	p.read.Add(int64(count))
	return count, err
}

// Show redraws the bar, with a few words beside it.
func (p *FileProgress) Show(text string) { p.Progress.Show(p.read.Load(), text) }
