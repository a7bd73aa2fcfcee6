package pades

import (
	"cmp"
	"context"
	"io"

	"github.com/orbit-tasks/orbit/pades/internal/viewer"
)

// RenderOptions says what to draw.
type RenderOptions struct {
	// Page counts from 1, which is the default, or from -1 for the last.
	Page int
	// Width is in pixels: 1,000 by default, and at most 4,000. A page that would be over 8,000
	// pixels high is drawn narrower.
	Width    int
	Password string
}

const maxRenderWidth = 4000

// RenderPage draws a page as displayed, with its seals, and returns a PNG. The first call on a
// machine, or the first placement by keyword, takes a few seconds to compile PDFium into the user's
// cache directory.
func RenderPage(ctx context.Context, in io.ReaderAt, size int64, options RenderOptions) ([]byte, error) {
	if options.Width < 0 || options.Width > maxRenderWidth {
		return nil, refuse(InvalidOption, "a preview is 1 to %d pixels wide", maxRenderWidth)
	}
	return withFile(in, size, options.Password, func(f *file) (png []byte, err error) {
		pages, err := f.blankMarks(Placement{Page: options.Page})
		if err != nil {
			return nil, err
		}
		err = viewer.With(ctx, f.content, f.length(), f.UsedPassword(), func(doc *viewer.Document) error {
			png, err = doc.PNG(pages[0].page.Number, cmp.Or(options.Width, 1000), 2*maxRenderWidth)
			return err
		})
		return png, err
	})
}
