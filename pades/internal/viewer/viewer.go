// Package viewer draws pages and locates their text, with PDFium in a WebAssembly sandbox. PDFium
// is compiled on first use, which takes a few seconds, and kept in the user's cache directory.
package viewer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"io"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// patience is how long one page may take.
const patience = 2 * time.Minute

// Document is a file open in a sandbox.
type Document struct {
	engine   pdfium.Pdfium
	handle   references.FPDF_DOCUMENT
	watchdog *time.Timer
}

// recorder keeps a failure to read, which PDFium would take for damage.
type recorder struct {
	file io.ReaderAt
	err  error
}

func (r *recorder) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := pdf.ReadFull(r.file, buffer, offset); err != nil {
		r.err = err
		return 0, err
	}
	return len(buffer), nil
}

// With opens a file for the duration of a job. The job's own errors count as damage to the file.
func With(ctx context.Context, file io.ReaderAt, size int64, password string, job func(*Document) error) error {
	engines, err := pool()
	if err != nil {
		return fmt.Errorf("starting PDFium: %w", err)
	}
	engine, err := engines.GetInstanceWithContext(ctx)
	if err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("starting PDFium: %w", err))
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d := &Document{engine: engine, watchdog: time.AfterFunc(patience, func() {
		cancel(fmt.Errorf("%w: a page takes over %v to read", pdf.ErrLimit, patience))
	})}
	defer d.watchdog.Stop()
	spare := context.AfterFunc(ctx, func() { _ = engine.Kill() })
	reader := &recorder{file: file}
	opened, err := engine.OpenDocument(&requests.OpenDocument{FileReader: io.NewSectionReader(reader, 0, size), FileReaderSize: size, Password: &password})
	if err == nil {
		d.handle = opened.Document
		err = job(d)
	}
	if !spare() {
		return context.Cause(ctx)
	}
	_ = engine.Close() // The sandbox is discarded whole.
	if err != nil && reader.err == nil {
		return fmt.Errorf("%w: a viewer cannot show it (%.100s)", pdf.ErrDamaged, err.Error())
	}
	return reader.err
}

func (d *Document) page(number int) requests.Page {
	d.watchdog.Reset(patience)
	return requests.Page{ByIndex: &requests.PageByIndex{Document: d.handle, Index: number - 1}}
}

// PNG draws a page with its annotations and seals, as large as fits a size in pixels.
func (d *Document) PNG(page, width, height int) ([]byte, error) {
	drawn, err := d.engine.RenderPageInPixels(&requests.RenderPageInPixels{
		Page: d.page(page), Width: width, Height: height, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT, RenderForm: true,
	})
	if err != nil {
		return nil, err
	}
	defer drawn.Cleanup()
	var out bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, drawn.Result.RenderedImage)
	return out.Bytes(), err
}
